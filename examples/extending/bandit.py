"""A policy that learns which videos play well, without being told what is cached.

[arms.bandit]
policy = "custom"
class = "bandit.py:PlaysWell"
"""

from collections import Counter

EXPLORE = 0.1


class PlaysWell:
    """Epsilon-greedy among the top 20 of the related list."""

    def __init__(self):
        self.ratings, self.stars = Counter(), Counter()

    def recommend(self, video, context):
        pool = [other for other in context.related(video) if other not in context.excluded][:20]
        # Every video starts as if it had one rating of 3 stars.
        means = {other: (3 + self.stars[other]) / (1 + self.ratings[other]) for other in pool}
        best = sorted(pool, key=means.get, reverse=True)[: context.slate]
        explores = context.random.random() < EXPLORE
        slate = context.random.sample(pool, len(best)) if explores else best
        by_chance = EXPLORE * len(best) / max(len(pool), 1)
        return [
            (other, means[other], min(by_chance + (1 - EXPLORE) * (other in best), 1))
            for other in slate
        ]

    def learn(self, view):
        if view.qos is not None:
            self.ratings[view.video] += 1
            self.stars[view.video] += view.qos
