"""A researcher's policy class on the live site."""
