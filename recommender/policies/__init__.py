"""Policies: each turns a video, a cache and perhaps a session into ranked candidates."""
