"""The study file: every setting with its default and its help, and how the file is read."""
