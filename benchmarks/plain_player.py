"""The adaptive player in plain Python, for the plain loop. It takes the same short cuts as qosrec:
thresholds for the buffer-based rules, and the same bounded search for MPC."""

from bisect import bisect
from itertools import accumulate, pairwise
from math import ceil, exp, inf, sqrt

from recommender.streaming.abr.rules import buffer_levels

NO_LINK = [inf], [1e9], 0.0


def _traces(links):
    return [
        (links.end_s[a:b].tolist(), links.kbps[a:b].tolist(), float(delay_s))
        for (a, b), delay_s in zip(pairwise(links.start), links.response_time_s, strict=True)
    ]


class PlainPlayer:
    def __init__(self, delivery, rng) -> None:
        self.player, self.model, self.rng = delivery.player, delivery.judge.model, rng
        self.accesses, self.origins = _traces(delivery.access), _traces(delivery.origin)
        heights, self.kbps = map(list, zip(*self.player.rungs(), strict=True))
        self.scores = delivery.judge.picture(heights, self.kbps, 0).tolist()
        self.levels = buffer_levels(self.player, self.kbps).tolist()
        self.sizes = delivery.sizes.kbps.tolist()

    def links(self):
        return self.rng.choice(self.accesses or [NO_LINK]), self.rng.choice(self.origins)

    def enter(self, ends):
        at_s = self.rng.random() * ends[-1] if len(ends) > 1 else 0
        return bisect(ends, at_s), -at_s

    def play(self, duration_s, cached, access, origin, total):
        model, ladder, sizes, rule = self.model, self.kbps, self.sizes, self.player.abr
        segment_s, most_s, cap_s = (
            self.player.segment_s,
            self.player.buffer_s,
            self.player.max_stall_s,
        )
        (ends, rates, delay_s), (far_ends, far_rates, far_delay_s) = (
            access,
            NO_LINK if cached else origin,
        )
        (near, began_s), (far, far_began_s) = self.enter(ends), self.enter(far_ends)
        clock_s = buffered_s = startup_s = stalled_s = costs = lost = real = nominal = 0.0
        rung, stalls, switches, felt, starting, paces, errors = (
            1,
            0,
            0,
            1.0,
            rule == "bola",
            [],
            [0],
        )
        count, expected = max(ceil((duration_s - 0.25) / segment_s), 1), 0
        for segment in range(count):
            length_s = min(segment_s, duration_s - segment * segment_s)
            if segment in (0, count - 1):
                left = exp(-length_s / model.recovery_s)
                mean_left = (1 - left) * model.recovery_s / length_s
            if buffered_s > most_s - length_s:
                clock_s, buffered_s = clock_s + buffered_s - most_s + length_s, most_s - length_s
            if segment:
                last, rung = rung, bisect(self.levels, buffered_s) - 1
                if rule != "buffer" and (rule != "bola" or starting):
                    recent = paces[-5:]
                    pace = sum(recent) / len(recent)
                    if rule == "rate":
                        rung = max(bisect(ladder, 1 / pace) - 1, 0)
                    elif rule == "bola":
                        safe = bisect(ladder, 0.5 / pace) - 1
                        starting, rung = safe > rung, max(safe, rung)
                    else:
                        errors += [abs(paces[-1] / expected - 1)] if expected else []
                        expected, pace = pace, pace * (1 + max(errors[-5:]))
                        rung = self.mpc(segment, count, duration_s, buffered_s, ladder[last], pace)
                switches += rung != last
            size = kbits = length_s * sizes[segment % len(sizes)][rung]
            now_s, deadline_s = clock_s + delay_s + far_delay_s, clock_s + buffered_s + cap_s
            while now_s < deadline_s:
                while began_s + ends[near] <= now_s:
                    near += 1
                    if near == len(ends):
                        near, began_s = 0, began_s + ends[-1]
                while far_began_s + far_ends[far] <= now_s:
                    far += 1
                    if far == len(far_ends):
                        far, far_began_s = 0, far_began_s + far_ends[-1]
                rate = min(rates[near], far_rates[far])
                until_s = min(began_s + ends[near], far_began_s + far_ends[far], deadline_s)
                if rate * (until_s - now_s) >= kbits:
                    now_s, kbits = now_s + kbits / rate, 0
                    break
                kbits, now_s = kbits - rate * (until_s - now_s), until_s
            fetch_s, clock_s = now_s - clock_s, now_s
            paces.append(fetch_s / max(size - kbits, size / 1000))
            wait_s, share = fetch_s - buffered_s, segment * segment_s / duration_s
            if wait_s >= 0.05 and segment:
                cost = model.per_stall * min(4 * wait_s, 1) + model.per_root_s * sqrt(wait_s)
                costs += cost * (1 + model.late_stall * share) / (1 + model.late_stall / 2)
                stalls, stalled_s = stalls + 1, stalled_s + wait_s
            elif not segment:
                startup_s = wait_s
            buffered_s = max(-wait_s, 0) + length_s
            score = self.scores[rung]
            behind = max(score - felt, 0)
            felt, late = score - behind * left, share + length_s / 2 / duration_s
            lost += (1 - score + behind * mean_left) * (1 + model.late_picture * late) * length_s
            real, nominal = real + size, nominal + ladder[rung] * length_s
        total["kbits"] += nominal
        total["content_s"] += duration_s
        total["switches"] += switches
        picture = 1 - lost / duration_s / (1 + model.late_picture / 2)
        waits = exp(-costs * sqrt(60 / duration_s) - model.per_root_startup_s * sqrt(startup_s))
        return 1 + (model.best - 1) * picture * waits, startup_s, stalls, stalled_s, real / 8e6

    def mpc(self, segment, count, duration_s, buffered_s, last_kbps, pace):
        ladder, segment_s, top = self.kbps, self.player.segment_s, self.kbps[-1]
        times = [
            [
                kbps * min(segment_s, duration_s - n * segment_s) * pace
                for kbps in self.sizes[n % len(self.sizes)]
            ]
            for n in range(segment, min(segment + 5, count))
        ]
        each = [min(t / kbps for t, kbps in zip(row, ladder, strict=True)) for row in times]
        cheapest, best, choice = list(accumulate(each[::-1], min))[::-1], -inf, 0
        for rung, kbps in enumerate(ladder):
            level_s, earned = buffered_s, len(times) * kbps - abs(kbps - last_kbps)
            for row in times:
                level_s -= row[rung]
                earned += top * min(level_s, 0)
                level_s = max(level_s, 0) + segment_s
            if earned > best + 1e-6:
                best, choice = earned, rung

        def search(depth, level_s, before, last, first):
            nonlocal best, choice
            left = len(times) - 1 - depth
            for rung in reversed(range(len(ladder))):
                kbps, spare_s = ladder[rung], level_s - times[depth][rung]
                earned = before + kbps - abs(kbps - last) + top * min(spare_s, 0)
                if not left:
                    if earned > best + 1e-6:
                        best, choice = earned, first if depth else rung
                    continue
                after_s, each_s, hope = (
                    max(spare_s, 0) + segment_s,
                    left * cheapest[depth + 1],
                    -inf,
                )
                time_s = after_s + (left - 1) * segment_s
                for mean in (min(max(time_s / each_s, ladder[0]), top), kbps, top):
                    hope = max(
                        hope, left * mean - abs(mean - kbps) - top * max(mean * each_s - time_s, 0)
                    )
                if earned + hope > best + 1e-6:
                    search(depth + 1, after_s, earned, kbps, first if depth else rung)

        search(0, buffered_s, 0, last_kbps, 0)
        return choice
