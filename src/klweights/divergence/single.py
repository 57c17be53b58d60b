"""KL for one future value in one dimension."""

import numpy as np

from ..core.predictive import Predictive
from .continuous import ContinuousRule
from .discrete import DiscreteRule
from .infinite import covers
from .truth import Truth


@np.errstate(all="ignore")
def rule_for(truth: Truth) -> ContinuousRule | DiscreteRule:
    if "rule" not in truth.prepared:
        truth.prepared["rule"] = DiscreteRule(truth) if truth.discrete else ContinuousRule(truth)
    return truth.prepared["rule"]


@np.errstate(all="ignore")
def single_kl(truth: Truth, predictive: Predictive) -> float:
    return rule_for(truth).kl(predictive) if covers(truth, predictive) else np.inf
