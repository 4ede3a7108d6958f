"""Runs things: the study file, the site, the store, the simulator and the command line."""
