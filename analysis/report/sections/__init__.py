"""One module for each part of the report: its findings, figures, tables and method."""
