"""The Bayesian methods. Only `models`, `sampling` and `fits` import PyMC, and they load on use."""
