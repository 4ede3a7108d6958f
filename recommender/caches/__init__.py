"""Caches: which videos can be delivered in high QoS."""
