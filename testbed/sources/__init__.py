"""Where videos, related lists and throughput traces come from."""
