"""A policy that uses the session's history.

[arms.mine]
policy = "custom"
class = "history.py:FollowsTheViewer"
"""


class FollowsTheViewer:
    """Leans towards what the viewer liked, and nudges only those who have met a stall."""

    def recommend(self, video, context):
        scores = context.related(video)
        for view in context.history:
            if view.interest is not None and view.interest >= 4:
                for other, relevance in context.related(view.video).items():
                    if other in scores:
                        scores[other] += 0.5 * relevance
        if any(view.stalls for view in context.history):
            for other in context.cached.intersection(scores):
                scores[other] += 1
        return sorted(scores.items(), key=lambda pair: -pair[1])
