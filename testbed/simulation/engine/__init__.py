"""The compiled walk of simulated sessions, and what runs it."""
