"""Delivery: networks, the stalls that they cause, and the stars that those earn."""
