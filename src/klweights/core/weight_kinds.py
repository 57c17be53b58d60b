"""What each kind of weight means, and what it does not."""

import enum


class WeightKind(enum.StrEnum):
    MIXTURE = "mixture share"
    POSTERIOR = "posterior probability"
    RESAMPLE_SHARE = "resample share"
    CRITERION = "criterion weight"
    SCORE = "score weight"
    SELECTION = "selection"
    GIVEN = "given weight"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]

    @classmethod
    def with_meaning(cls, meaning: str) -> "WeightKind":
        """A saved result holds this sentence, so changing one takes a migration."""
        return next(kind for kind in cls if kind.meaning == meaning)


_SHARE = "a share of the best predictive mixture"
_TRUTH = "the probability that a hypothesis is true"
_MEANINGS = {
    WeightKind.MIXTURE: f"A weight is {_SHARE}, not {_TRUTH}.",
    WeightKind.POSTERIOR: (
        "A weight is a posterior probability, given the priors and that one of these hypotheses "
        f"is true; it is not {_SHARE}."
    ),
    WeightKind.RESAMPLE_SHARE: (
        "A weight is the share of resamples whose best fit lies in the hypothesis; "
        f"it is neither {_SHARE} nor {_TRUTH}."
    ),
    WeightKind.CRITERION: (
        "A weight is a relative likelihood, penalised for free parameters; "
        f"it is neither {_SHARE} nor {_TRUTH}."
    ),
    WeightKind.SCORE: (
        "A weight is a relative leave-one-out likelihood, averaged over reweighted rows; "
        f"it is neither {_SHARE} nor {_TRUTH}."
    ),
    WeightKind.SELECTION: (
        f"All weight goes to the hypothesis that the criterion picks; it is not {_TRUTH}."
    ),
    WeightKind.GIVEN: (
        "A weight is the share that this method gives a hypothesis in its predictive, "
        f"not {_TRUTH}."
    ),
}
