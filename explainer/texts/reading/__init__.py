"""The one reader of users' data, behind the dashboard, the command line and Python.

Any source becomes a grid of strings (`sources`), whose header (`header`) and columns (`columns`) are then found.
The exports of named tools (`surveys`, `tools`) are known by their own keys.
Where two readings are plausible it stops, and names the option that settles it.
"""

from explainer.texts.reading.grid import ReadOptions
from explainer.texts.reading.table import Table, read_table

__all__ = ["ReadOptions", "Table", "read_table"]
