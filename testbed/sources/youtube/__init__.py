"""Catalogs from the YouTube Data API."""
