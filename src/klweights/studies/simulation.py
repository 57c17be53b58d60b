"""`simulate`: run a study, or what its checkpoint lacks."""

from __future__ import annotations

import functools
import os
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from ..core.seeds import as_seed
from ..methods.resampling import FutureSize
from ..workers import check_jobs, progress_bar
from .block import Block
from .checkpoint import Checkpoint
from .execution import Schedule, run_locally, run_on_cluster
from .outcomes import Cell, Results
from .resuming import resume
from .scenario import Scenario
from .study import Study, StudyWarning

if TYPE_CHECKING:
    import xarray as xr


def simulate(
    scenarios: Mapping[str, Scenario] | Scenario,
    methods: Mapping[str, Any],
    *,
    m: FutureSize | Sequence[FutureSize] = 1,
    n_replicates: int = 500,
    quantiles: float | Sequence[float] = (),
    rng: Any = None,
    n_jobs: int = -1,
    client: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Run every method on the same simulated data sets, and find KL(truth, predictive) for each.

    A replicate's numbers depend only on the seed, its scenario with its name, its number and the
    method: not on the workers, nor on what else is in the study. Summarise the result with
    `expected_kl`.

    Parameters
    ----------
    scenarios
        A dict of names to scenarios, or a `sweep`, whose axes then replace the `scenario`
        dimension.
    methods
        A dict of labels to methods. A plain `function(x, hypotheses)`, which may also take `rng`
        and a design's `data`, will do.
    m
        The number of future values by which a predictive is judged; "n" is the scenario's n. A list
        adds a dimension.
    n_replicates
        Data sets per scenario.
    quantiles
        Probabilities p for which to keep the true chance of passing the predictive's p-quantile.
    rng
        A seed or a NumPy Generator. The result records it, also when none was given.
    n_jobs
        Local processes. -1 is one per core, started only if the study takes more than a few
        seconds.
    client
        A `dask.distributed.Client` to run on in their place.
    checkpoint
        A folder for finished replicates. Call again to resume, or with more replicates, scenarios
        or methods to extend: only what is missing is computed.
    progress
        Show a progress bar on long work.

    Returns
    -------
    A Dataset over (scenario, procedure, replicate) of `kl`, `weight` (by hypothesis), `exceedance`
    (by quantile), `failed`, and the text of any `error` and first `warning`. Where a method failed,
    `kl` is NaN.

    Examples
    --------
    >>> import klweights as klw
    >>> scenario = Scenario(klw.Normal(mu=0, sigma=1), {"free": klw.Normal(sigma=1)}, n=10)
    >>> simulate({"null": scenario}, {"plug-in": klw.PlugIn()}, n_replicates=20, rng=1)["kl"].shape
    (1, 1, 20)
    """
    check_jobs(n_jobs)
    if client is not None and not hasattr(client, "nthreads"):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}.")
    folder = None if checkpoint is None else Checkpoint(checkpoint)
    seed = as_seed(folder.seed if folder and rng is None else rng)
    study = Study(
        scenarios, methods, m=m, quantiles=quantiles, n_replicates=n_replicates, seed=seed
    )

    compute = functools.partial(_compute, study, n_jobs=n_jobs, client=client, progress=progress)
    saved: Results = {}
    if folder:
        saved = resume(study, folder, functools.partial(compute, task="Checking saved results"))
    try:
        new = compute(study.missing(saved), task="Simulating", saving=folder)
    finally:
        if folder:
            folder.flush()
    runs = study.to_dataset({cell: saved.get(cell, []) + new[cell] for cell in study.cells})
    _warn_once(runs)
    return runs


def _compute(
    study: Study,
    wanted: dict[Cell, ndarray],
    *,
    task: str,
    n_jobs: int,
    client: Any,
    progress: bool,
    saving: Checkpoint | None = None,
) -> Results:
    computed: Results = defaultdict(list)
    schedule = Schedule(study.work_for(wanted))

    def keep(block: Block) -> None:
        for label, outcomes in block.outcomes.items():
            computed[Cell(block.scenario, label)].append(outcomes)
        if saving:
            saving.add(block)
        advance(block.n_replicates)

    with progress_bar(task, schedule.left, progress) as advance:
        if client is None:
            run_locally(schedule, n_jobs, keep)
        else:
            run_on_cluster(schedule, client, keep)
    return computed


def _warn_once(runs: xr.Dataset) -> None:
    lines = []
    for name, verb in (("error", "failed"), ("warning", "warned")):
        for label in runs["procedure"].values.tolist():
            cells = runs[name].sel(procedure=label).values
            messages = cells[cells != ""]
            if messages.size:
                lines.append(
                    f"{label!r} {verb} on {messages.size:,} of {cells.size:,} data sets, "
                    f"first with {messages[0]}"
                )
    if lines:
        lines.append('The result\'s "error" and "warning" hold each message.')
        warnings.warn("\n".join(lines), StudyWarning, stacklevel=3)
