"""The built-in families, one per file. Parameter names are PyMC's."""
