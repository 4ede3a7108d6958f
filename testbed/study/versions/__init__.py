"""A study's versions: what one holds, how it is made, and its file."""
