"""Reading tables that people saved, and writing CSV that no spreadsheet will evaluate."""

from analysis.tables.escaping import write_csv
from analysis.tables.files import read_table, read_text
from analysis.tables.saved import SavedTable

__all__ = ["SavedTable", "read_table", "read_text", "write_csv"]
