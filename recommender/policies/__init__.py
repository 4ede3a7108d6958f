"""Policies: each maps a video and a cache to ranked candidates."""
