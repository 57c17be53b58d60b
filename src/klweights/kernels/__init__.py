"""Compiled numerics on plain arrays. Kernels are serial, release the GIL and allocate nothing."""
