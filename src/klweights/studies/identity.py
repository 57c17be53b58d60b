"""How a checkpoint knows a method or a scenario: built-in things by name and stated settings."""

import hashlib
import json
from typing import Any, NamedTuple

from ..core.inference import Method
from ..text.method_text import stated_settings, to_json
from .scenario import Scenario


class Identity(NamedTuple):
    digest: str
    complete: bool  # False if the user's own code is involved, which only a rerun can check


def digest(description: Any) -> str:
    """1 and 1.0 give the same one."""
    with_floats = json.loads(to_json(description), parse_int=float)
    canonical = json.dumps(with_floats, sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def method_identity(method: Method) -> Identity:
    settings = stated_settings(method)
    if settings is None:
        return Identity(digest(None), complete=False)
    return Identity(digest([type(method).__name__, settings]), complete=True)


def scenario_identity(scenario: Scenario) -> Identity:
    truth = scenario.source().public_text
    texts = [repr(h) if h.family.is_built_in else None for h in scenario.named.values()]
    description = [truth, list(scenario.named), texts, scenario.n]
    if scenario.design is not None:
        description.append(scenario.design_digest())
    return Identity(digest(description), complete=None not in (truth, *texts))
