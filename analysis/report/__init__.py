"""The report: its sections, and the HTML, figures and tables that they become."""
