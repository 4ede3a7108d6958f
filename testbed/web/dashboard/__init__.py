"""The researcher's dashboard: an app of its own, so that its cookie is never a participant's."""
