"""The spike-and-slab posterior of hypotheses with covariates. It never imports PyMC."""
