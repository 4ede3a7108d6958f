"""The files that are made from a study's clips, and served."""
