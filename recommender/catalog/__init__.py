"""Videos and how they relate to each other."""
