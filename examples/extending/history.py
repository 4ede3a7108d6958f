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
                liked = context.related(view.video)
                for other in liked.keys() & scores.keys():
                    scores[other] += 0.5 * liked[other]
        if any(view.stalls for view in context.history):
            for other in context.cached.intersection(scores):
                scores[other] += 1
        return ((other, scores[other]) for other in sorted(scores, key=scores.get, reverse=True))
