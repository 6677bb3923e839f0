"""The one reader of users' data, behind the dashboard, the command line and Python.

Any source becomes a grid of strings (`sources`), whose header (`header`) and columns (`columns`) are then found.
Where two readings are plausible, the reader stops and names the option that settles it.
"""

from explainer.texts.reading.grid import ReadOptions
from explainer.texts.reading.table import Table, read_table

__all__ = ["ReadOptions", "Table", "read_table"]
