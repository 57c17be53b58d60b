"""Read columns of numbers from files as people save them.

source → text or workbook → a grid of text cells → layout (titles, header, body) → choice of column → numbers.
"""

from .column import Column, read_column, read_columns

__all__ = ["Column", "read_column", "read_columns"]
