"""Local maxima of many likelihoods at once. SciPy's optimisers take one problem at a time.

Each row's path depends on that row alone, so a fit is the same in any batch.
"""

import numpy as np
from numpy import ndarray

from .surface import Surface

_STEP = 1e-4  # of a finite difference, in standard deviations of one value's information
_CLOSE = 3e-5  # a Newton step this short leaves an error of about its square
_ROUNDING = 4e-15


def _derivatives(surface: Surface, rows: ndarray, u: ndarray, height: ndarray, h: ndarray) -> tuple[ndarray, ndarray]:
    """The gradient and minus the Hessian, by central differences."""
    p, (i, j) = u.shape[1], np.triu_indices(u.shape[1], 1)
    moves = np.concatenate([np.eye(p), np.eye(p)[i] + np.eye(p)[j]])
    points = u + np.concatenate([moves, -moves])[:, None] * h
    ahead, behind = surface.height(np.tile(rows, 2 * len(moves)), points.reshape(-1, p)).reshape(2, len(moves), -1)
    bend, information = (2 * height - ahead - behind).T, np.empty((len(u), p, p))
    information[:, range(p), range(p)] = bend[:, :p]
    information[:, i, j] = information[:, j, i] = (bend[:, p:] - bend[:, i] - bend[:, j]) / 2
    return (ahead - behind)[:p].T / (2 * h), information / h[:, None] / h[:, :, None]


def _newton_step(gradient: ndarray, information: ndarray, held: ndarray) -> tuple[ndarray, ndarray]:
    """An uphill step in the coordinates not held, and whether the surface is concave in them."""
    size = np.sqrt(abs(np.diagonal(information, axis1=1, axis2=2))) + 1e-30
    scaled = information / size[:, None] / size[:, :, None]
    values, vectors = np.linalg.eigh(np.where(held[:, None] | held[:, :, None], np.eye(held.shape[1]), scaled))
    along = np.einsum("ri,rik->rk", np.where(held, 0.0, gradient / size), vectors) / np.maximum(abs(values), 1e-9)
    return np.where(held, 0.0, np.einsum("rik,rk->ri", vectors, along) / size), values[:, 0] > 0


def _advance(surface: Surface, rows: ndarray, u: ndarray, height: ndarray, step: ndarray) -> ndarray:
    """Move u and its height, in place, along the step and within the bounds. Return how often it was shortened."""
    space = surface.space
    bound = np.where(step > 0, space.upper, space.lower)
    reach = np.where(step == 0, np.inf, (bound - u) / step)
    length = np.minimum(np.minimum(reach.min(axis=1), 1.0), 2 / abs(step / space.unit(u)).max(axis=1))
    todo, shortened = np.arange(len(u)), np.zeros(len(u), int)
    for _ in range(6):
        share = length[todo, None]
        trial = np.where(share >= reach[todo], bound[todo], u[todo] + share * step[todo])
        reached = surface.height(rows[todo], trial)
        better = reached >= height[todo] - 1e-12
        u[todo[better]], height[todo[better]] = trial[better], reached[better]
        todo = todo[~better]
        if not todo.size:
            break
        length[todo] /= 4
        shortened[todo] += 1
    return shortened


def newton(surface: Surface, rows: ndarray, start: ndarray, height: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """The points reached, their heights, and which are smooth maxima. It gives up at a kink or a support's end."""
    space, u, height = surface.space, start.copy(), height.copy()
    converged, stumbles, curvature = np.zeros(len(u), bool), np.zeros(len(u), int), np.full(u.shape, np.nan)
    todo, trusted = np.flatnonzero(np.isfinite(height)), np.ones(len(u), bool)
    for iteration in range(60):
        if not todo.size:
            break
        unit = space.unit(u[todo])
        width = np.nan_to_num(np.clip(abs(curvature[todo]) ** -0.5 / unit, 1e-6, 64), nan=1.0)
        # The step differs from one iteration to the next, so a curvature that agrees is not that of a kink.
        h = _STEP * unit * 4 ** np.round(np.log2(width) / 2) * (1 + iteration % 3)
        gradient, information = _derivatives(surface, rows[todo], u[todo], height[todo], h)
        finite = np.isfinite(information).all(axis=(1, 2))
        todo, gradient, information = todo[finite], gradient[finite], information[finite]
        here, level = u[todo], height[todo]
        at_lower, at_upper = here <= space.lower, here >= space.upper
        held = (at_lower & (gradient <= 0)) | (at_upper & (gradient >= 0))
        step, concave = _newton_step(gradient, information, held)
        while (outward := (at_lower & (step < 0)) | (at_upper & (step > 0))).any():
            held |= outward
            step, concave = _newton_step(gradient, information, held)
        diagonal = np.diagonal(information, axis1=1, axis2=2)
        smooth = (held | (abs(diagonal - curvature[todo]) < 0.05 * diagonal)).all(axis=1)
        converged[todo] = concave & smooth & trusted[todo] & ((gradient * step).sum(axis=1) < _CLOSE**2)
        shortened = _advance(surface, rows[todo], here, level, step)
        # Two curvatures can agree by chance, so a row that has overshot needs a third.
        trusted[todo] = (trusted[todo] | smooth) & (shortened == 0)
        # With no gain to be had and still no agreement, more iterations will not help.
        stumbles[todo] += (shortened >= 3) + (shortened >= 6) + (level - height[todo] < 1e-13)
        u[todo], height[todo], curvature[todo] = here, level, diagonal
        todo = todo[~converged[todo] & (stumbles[todo] < 3)]
    return u, height, converged


def _simplex_search(surface: Surface, rows: ndarray, u: ndarray, step: float) -> tuple[ndarray, ndarray]:
    """Nelder and Mead's search, with each trial repaired so that it can come to rest on a bound or a support's end."""
    space, (count, p) = surface.space, u.shape

    def visit(which: ndarray, points: ndarray) -> tuple[ndarray, ndarray]:
        owners = np.repeat(rows[which], points[0].size // p)
        repaired = surface.repair(owners, points.reshape(-1, p))
        return repaired.reshape(points.shape), surface.height(owners, repaired).reshape(points.shape[:-1])

    todo, moves = np.arange(count), step * space.unit(u)[:, None] * np.eye(p + 1, p, -1)
    ahead = surface.repair(np.repeat(rows, p + 1), (u[:, None] + moves).reshape(-1, p)).reshape(moves.shape)
    blocked = ((ahead - u[:, None]) * moves).sum(axis=2) < 0.5 * (moves * moves).sum(axis=2)
    simplex, heights = visit(todo, u[:, None] + np.where(blocked[..., None], -moves, moves))
    for _ in range(200 * p):
        order = np.argsort(-heights[todo], axis=1, kind="stable")
        simplex[todo], heights[todo] = simplex[todo[:, None], order], heights[todo[:, None], order]
        size = abs((simplex[todo] - simplex[todo, :1]) / space.unit(simplex[todo, 0])[:, None]).max(axis=(1, 2))
        top = heights[todo, 0]
        todo = todo[(size > 1e-9) & (top - heights[todo, -1] > _ROUNDING * (1 + abs(top)))]
        if not todo.size:
            break
        centre, (top, second_worst, worst) = simplex[todo, :-1].mean(axis=1), heights[todo].T[[0, -2, -1]]
        away = centre - simplex[todo, -1]
        point, height = visit(todo, centre + away)
        factor = np.select([height > top, height > second_worst, height > worst], [2.0, 1.0, 0.5], -0.5)
        kept = factor >= 1
        if (again := np.flatnonzero(factor != 1)).size:
            other, other_height = visit(todo[again], centre[again] + factor[again, None] * away[again])
            better = other_height > np.maximum(height, worst)[again]
            point[again[better]], height[again[better]], kept[again[better]] = other[better], other_height[better], True
        simplex[todo[kept], -1], heights[todo[kept], -1] = point[kept], height[kept]
        if (shrunk := todo[~kept]).size:
            simplex[shrunk, 1:], heights[shrunk, 1:] = visit(shrunk, (simplex[shrunk, 1:] + simplex[shrunk, :1]) / 2)
    return simplex[range(count), heights.argmax(axis=1)], heights.max(axis=1)


def without_derivatives(surface: Surface, rows: ndarray, start: ndarray, step: float) -> tuple[ndarray, ndarray]:
    """The points reached and their heights, NaN where the search was still climbing when it ended."""
    u, height = _simplex_search(surface, rows, start, step)
    todo, gain = np.flatnonzero(np.isfinite(height)), np.zeros(len(u))
    # A simplex can stall on a ridge, so a maximum counts once a new one gains nothing.
    for restart in range(1, 7):
        if not (todo := todo[~surface.is_unbounded(rows[todo], u[todo])]).size:
            break
        u[todo], reached = _simplex_search(surface, rows[todo], u[todo], (-1) ** restart * 1e-4)
        gain[todo], height[todo] = reached - height[todo], reached
        todo = todo[gain[todo] > 1e-12]
    if surface.space.moves:
        # Between two values the likelihood can be flat, as at an even sample's median. Take the middle.
        at = -1 - surface.space.stretches
        for middle in surface.gaps_around(rows, u[:, at]):
            trial = u.copy()
            trial[:, at] = np.clip(middle, surface.space.lower[at], surface.space.upper[at])
            level = surface.height(rows, trial) >= height - 25 * _ROUNDING * (1 + abs(height))
            u[level] = trial[level]
    return u, np.where(gain < 1e-6, height, np.nan)
