"""A policy that learns which videos play well, without being told what is cached.

[arms.bandit]
policy = "custom"
class = "bandit.py:PlaysWell"
"""

EXPLORE = 0.1


class PlaysWell:
    """Epsilon-greedy among the top 15 of the related list."""

    def __init__(self):
        self.ratings, self.mean = {}, {}

    def recommend(self, video, context):
        pool = list(context.related(video))[:15]
        means = {v: self.mean.get(v, 3.0) for v in pool if v not in context.excluded}
        slate = best = sorted(means, key=means.get, reverse=True)[: context.slate]
        if context.random.random() < EXPLORE:
            slate = context.random.sample(list(means), len(best))
        by_chance = EXPLORE * len(best) / max(len(means), 1)
        if_best = min(by_chance + 1 - EXPLORE, 1)
        return [(other, means[other], if_best if other in best else by_chance) for other in slate]

    def learn(self, view):
        if view.qos is not None:
            # Every video starts as if it had one rating of 3 stars.
            count = self.ratings[view.video] = self.ratings.get(view.video, 1) + 1
            mean = self.mean.get(view.video, 3.0)
            self.mean[view.video] = mean + (view.qos - mean) / count
