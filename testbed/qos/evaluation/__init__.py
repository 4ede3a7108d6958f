"""Runs models x densities x seeds x settings, and reports on them."""
