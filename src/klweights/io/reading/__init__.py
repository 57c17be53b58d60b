"""Read columns and tables from files as people save them.

source → text or workbook → rows of text cells → layout (titles, header, body) → checked values.
"""

from .readers import Column, read_column, read_columns, read_named, read_table

__all__ = ["Column", "read_column", "read_columns", "read_named", "read_table"]
