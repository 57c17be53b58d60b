"""Linear formulas: their text, their constraints, and their columns for a table."""
