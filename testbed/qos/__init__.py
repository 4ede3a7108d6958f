"""QoS prediction for users: their tables, the evaluation grid and the HTTP service."""

from testbed.qos.tables import read_measurements

__all__ = ["read_measurements"]
