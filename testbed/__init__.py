"""Runs things: the study file, the site, the store, the simulator and the command line."""

import lazy_loader

# The public names are listed in __init__.pyi and imported on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
