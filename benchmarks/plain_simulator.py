"""The baseline for the simulator: the same viewers in a plain Python loop.

For bfs it searches to depth 2 at each view and stops once the slate is full. It takes a video's
relevance from the first path that finds it, which is less work than the simulator's largest
product. For myopic, optimal and qoe it is handed the simulator's finished tables.
"""

import random
from bisect import bisect
from collections import Counter, OrderedDict

import numpy as np

from benchmarks.plain_player import PlainPlayer
from recommender.delivery.delivery import Viewing
from testbed import Experiment
from testbed.simulation.viewers.behaviour import STEPS


class PlainSimulator:
    def __init__(self, experiment: Experiment, arm: str) -> None:
        version, graph = experiment.version, experiment.version.graph
        lists = map(graph.list_of, range(graph.size))
        self.related = [
            list(zip(graph.related[at].tolist(), graph.relevance[at].tolist(), strict=True))
            for at in lists
        ]
        policies = {"related": lambda *_: {}, "bfs": self.search, "qoe": self.rank}
        self.policy = policies.get(version.settings.arms[arm].policy, self.draw_lot)
        table = version.recommender(arm, version.regions[0]).table.candidates
        self.chance, self.rng = table.chance.tolist(), random.Random(0)
        self.rows = [
            [pair for pair in zip(*row, strict=True) if pair[0] >= 0]
            for row in zip(table.video.tolist(), table.relevance.tolist(), strict=True)
        ]
        self.is_lru = version.settings.cache.changes
        self.trending = version.regionals[0].trending.tolist()
        self.cache = OrderedDict.fromkeys(version.regionals[0].cached.tolist())
        self.viewers, behaviour = experiment.viewers, experiment.arm(arm).behaviour
        self.quit_by_qoe = behaviour.quit_by_qoe.tolist()
        self.qoe_latent = (behaviour.qoe_latent / STEPS).tolist()
        self.nudge_shift = float(
            self.viewers.ratings["interest"].shift_for(np.array([behaviour.interest_loss]))[0]
        )
        self.qos_shift = behaviour.qos_weight / STEPS
        self.durations, judge = version.duration_s.tolist(), version.judge
        self.best, self.per_star = judge.model.best, judge.star_map.impairment_per_star
        self.beat_stars = version.delivery(arm).plan(Viewing(0, 210.0)).stars
        self.player = PlainPlayer(version.delivery(arm), self.rng) if version.networks else None

    def play(self, video, hit, links, total):
        """The quality model's stars. The viewer stops early as the simulator's do."""
        duration_s, startup_s, stars, gb = self.durations[video], 0, self.beat_stars, 0
        if self.player:
            stars, startup_s, stalls, stalled_s, gb = self.player.play(
                duration_s, hit, *links, total
            )
        elif hit:
            stars, stalls, stalled_s = self.best, 0, 0
        else:
            stalls = stalled_s = duration_s // 8
        watched, mean = 1, 0.95 ** (100 * stalled_s / duration_s)
        if stalls:
            watched = min(self.rng.random() * (2 * mean if mean < 0.5 else 0.5 / (1 - mean)), 1)
        if startup_s > 2 and self.rng.random() < 0.058 * (startup_s - 2):
            watched = 0
        total["stalls"] += stalls
        total["watched_s"] += watched * duration_s
        if gb:
            total["hit_gb" if hit else "origin_gb"] += watched * gb
        return stars

    def search(self, video, watched, baseline, leaning):
        found, cache = {}, self.cache
        for other, relevance in self.related[video]:
            if other in cache and other not in watched:
                found[other] = relevance
                if len(found) == 5:
                    return found
        for neighbour, first in self.related[video]:
            for other, second in self.related[neighbour]:
                if other in cache and other not in watched and other not in found:
                    found[other] = first * second
                    if len(found) == 5:
                        return found
        return found

    def draw_lot(self, video, watched, baseline, leaning):
        found = {}
        for other, relevance in self.rows[2 * video + (self.rng.random() < self.chance[video])]:
            if other not in watched:
                found[other] = relevance
                if len(found) == 5:
                    break
        return found

    def rank(self, video, watched, baseline, leaning):
        weakest, cache, pool = min(baseline.values()), self.cache, dict(baseline)
        for other, relevance in self.rows[video]:
            if other not in watched and other not in pool:
                pool[other] = min(relevance, weakest)

        def score(other):
            return min(4.31 if other in cache else 1.87, max(3 + pool[other] + leaning, 1))

        return {other: pool[other] for other in sorted(pool, key=score, reverse=True)[:5]}

    def run(self, sessions: int) -> Counter:
        rng, viewers, cache, total = self.rng, self.viewers, self.cache, Counter()
        models = [viewers.ratings[name] for name in ("interest", "qos", "qor", "qoe")]
        cuts, qor_weight = [model.cuts for model in models], models[2].weights["nudged_share"]
        for _ in range(sessions):
            person = [rng.gauss(0, model.person_sd) for model in models]
            video, watched, nudged = rng.choice(self.trending), set(), False
            surprise, prior, links = 0.0, 3.5, self.player and self.player.links()
            for step in range(5):
                hit = video in cache
                watched.add(video)
                if self.is_lru:
                    cache[video] = None
                    cache.move_to_end(video)
                    if len(cache) > 500:
                        cache.popitem(last=False)
                baseline = {}
                for other, relevance in self.related[video]:
                    if other not in watched:
                        baseline[other] = relevance
                        if len(baseline) == 5:
                            break
                slate = self.policy(video, watched, baseline, surprise / (step + 1.22))
                for other, relevance in baseline.items():
                    if len(slate) < 5:
                        slate.setdefault(other, relevance)
                nudges = [other not in baseline for other in slate]
                shifts = (
                    self.nudge_shift * nudged,
                    self.qos_shift
                    * self.per_star
                    * (self.best - self.play(video, hit, links, total)),
                    qor_weight * sum(nudges) / 5,
                )
                interest, qos, qor = (
                    1 + bisect(cuts[n], shifts[n] + person[n] + rng.gauss()) for n in range(3)
                )
                qoe = 1 + bisect(cuts[3], self.qoe_latent[qos][interest] + person[3] + rng.gauss())
                total["views"] += 1
                total["clicks"] += step > 0
                total["hits"] += hit and step > 0
                total["cached_slots"] += sum(other in cache for other in slate)
                total["relevance"] += sum(slate.values())
                total["baseline_relevance"] += sum(baseline.values())
                chance = self.quit_by_qoe[qoe] if step else viewers.quit_first
                if step < 4 and rng.random() < chance:
                    break
                total["rated"] += 1
                total["interest"] += interest
                total["qos"] += qos
                total["qor"] += qor
                total["qoe"] += qoe
                if step == 4:
                    break
                weights = [
                    w * viewers.nudged_odds**n
                    for w, n in zip(viewers.position_weights, nudges, strict=True)
                ]
                [video] = rng.choices(list(slate), weights)
                nudged, surprise = video not in baseline, surprise + interest - prior
                prior = 3 + slate[video]
        return total
