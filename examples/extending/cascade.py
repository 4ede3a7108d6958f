"""Simulated viewers who click by the cascade model.

[simulation]
class = "cascade.py:Cascade"
"""


class Cascade:
    """Reads the slate from the top, and takes the first video that attracts. Ratings and quitting
    stay with the fitted viewers."""

    def click(self, view, context):
        for offered in context.slate:
            if context.random.random() < 0.2 + 0.4 * offered.relevance:
                return offered.video
        return None  # Nothing attracted, so the viewer starts afresh.
