from .reading import Column as Column
from .reading import read_column as read_column
from .reading import read_columns as read_columns
