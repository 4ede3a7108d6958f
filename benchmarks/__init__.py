"""Scripts that measure speed and memory. `python -m benchmarks` runs them all."""
