"""Measurements, their users and services, and the splits made of them."""
