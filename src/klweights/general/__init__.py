"""Families that need no compiled kernel: the multivariate Normal, and any SciPy distribution."""
