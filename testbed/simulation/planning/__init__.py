"""Planning a study: sweeps over settings, and how many participants it needs."""
