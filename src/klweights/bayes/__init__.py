"""The Bayesian methods. Only `models`, `sampling`, `fits` and `user_models` import PyMC, and they load on use."""
