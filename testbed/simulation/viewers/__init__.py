"""How simulated people click, rate and quit, and how that is fitted to data."""
