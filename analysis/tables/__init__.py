"""Reading tables that people saved, and writing CSV that no spreadsheet will evaluate."""

from analysis.tables.escaping import write_csv
from analysis.tables.files import read_table
from analysis.tables.header import Columns, how_to_map
from analysis.tables.ids import mismatch_example
from analysis.tables.saved import SavedTable
from analysis.tables.text import read_text

__all__ = [
    "Columns",
    "SavedTable",
    "how_to_map",
    "mismatch_example",
    "read_table",
    "read_text",
    "write_csv",
]
