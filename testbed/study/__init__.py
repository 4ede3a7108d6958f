"""A study on disk: its folder, its built catalog and its immutable versions."""
