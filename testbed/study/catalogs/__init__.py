"""A study's catalog: gathering it, storing it and checking it."""
