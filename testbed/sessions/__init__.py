"""A live session from consent to debrief. It knows nothing of Flask."""
