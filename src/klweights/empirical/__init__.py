"""The empirical distribution: its band, its distance from a predictive, and the bootstrap standard error."""
