from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import Player, RecommenderError, playback_stars, stream
from recommender.streaming.player import DEFAULT_LADDER, RULES
from tests import abr_reference

ONE_RUNG = Player(bitrate_kbps=1000, segment_s=2, buffer_s=10)
TRACES = st.lists(st.tuples(st.floats(0.2, 9), st.floats(50, 9000)), min_size=1, max_size=12)


def waits(plan):
    return plan.startup_ms, plan.stalls


def test_a_slow_link_stalls_for_fetch_time_less_buffer():
    # Each 2 s segment takes 0.5 + 2.5 s.
    player = Player(bitrate_kbps=1000, segment_s=2, request_ms=500)
    assert waits(stream(6, 800, player=player).plan) == (3000, ((2, 1000), (4, 1000)))


def test_a_buffer_rides_out_part_of_an_outage():
    # Two segments arrive by 2 s and play until 5 s; the third arrives at 10 s.
    played = stream(10, [(2, 2000), (7, 0), (90, 2000)], player=ONE_RUNG)
    assert waits(played.plan) == (1000, ((4, 5000),))


def test_at_each_moment_the_slower_of_the_two_links_decides():
    access, origin = [(1, 4000), (1, 500)], [(1, 250), (1, 4000)]
    # 750 kbit every 2 s, though each link alone carries over 4,000.
    assert stream(2, access, origin, player=ONE_RUNG).wait_s == pytest.approx([5.5])
    assert stream(2, access, player=ONE_RUNG).wait_s == pytest.approx([0.5])


def test_no_wait_outlasts_the_cap():
    played = stream(6, [(1, 1), (999, 0)], player=Player(segment_s=2, max_stall_s=3))
    assert waits(played.plan) == (3000, ((2, 3000), (4, 3000)))


@given(st.floats(1, 1e5), st.floats(1, 10), st.floats(1, 300))
def test_at_one_bitrate_more_throughput_never_means_more_waiting(kbps, gain, duration_s):
    slow, fast = (stream(duration_s, k, player=ONE_RUNG).plan for k in (kbps, kbps * gain))
    assert fast.startup_ms + fast.stall_ms <= slow.startup_ms + slow.stall_ms
    assert fast.stars >= slow.stars


@given(st.sampled_from(RULES), TRACES, TRACES, st.integers(1, 60), st.sampled_from([4, 8, 30]))
def test_a_plans_stars_are_those_of_playback_stars(rule, access, origin, segments, buffer_s):
    duration_s = 4 * segments - 1.5
    played = stream(duration_s, access, origin, player=Player(abr=rule, buffer_s=buffer_s))
    plan, heights = played.plan, {kbps: height_px for height_px, kbps in DEFAULT_LADDER}
    shown = [(min(4, duration_s - 4 * n), heights[k], k) for n, k in enumerate(played.kbps)]
    stalls = [(at_s, ms / 1000) for at_s, ms in [(0, plan.startup_ms), *plan.stalls]]
    assert plan.stars == pytest.approx(playback_stars(duration_s, stalls, shown), abs=0.001)
    assert plan.switches == np.count_nonzero(np.diff(played.kbps))
    assert plan.kbps == pytest.approx(sum(s * k for s, _, k in shown) / duration_s, abs=0.51)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("segment_s", "buffer_s"), [(4, 8), (4, 12), (4, 30), (10, 40), (1, 5)])
def test_every_rule_climbs_a_fast_link_and_spares_a_slow_one(rule, segment_s, buffer_s):
    fast, slow = (
        stream(400, k, player=Player(None, segment_s, buffer_s, abr=rule)) for k in (50_000, 462)
    )
    assert set(fast.kbps[8:]) == {4300}
    assert fast.plan.stalls == ()
    assert slow.plan.kbps < 550
    assert slow.plan.stall_ms == 0 or buffer_s < 5 * segment_s


def every_plan_tried(state):
    """Robust MPC as published, which must pick a rung that is worth as much as the built-in's."""
    seen = state.throughput_kbps
    means = [
        len(last := seen[max(n - 5, 0) : n]) / sum(1 / k for k in last)
        for n in range(1, len(seen) + 1)
    ]
    errors = [abs(mean - real) / real for mean, real in zip(means, seen[1:], strict=False)]
    kbps, worth = means[-1] / (1 + max(errors[-5:], default=0)), {}
    ahead = [state.kbits(n) for n in range(state.segment, min(state.segment + 5, state.segments))]
    for plan in product(range(len(state.kbps)), repeat=len(ahead)):
        buffer_s, last, earned = state.buffer_s, state.rungs[-1], 0
        for rung, kbits in zip(plan, ahead, strict=True):
            buffer_s -= kbits[rung] / kbps
            earned += state.kbps[rung] - abs(state.kbps[rung] - state.kbps[last])
            earned += state.kbps[-1] * min(buffer_s, 0)
            buffer_s, last = max(buffer_s, 0) + state.segment_s, rung
        worth[plan[0]] = max(worth.get(plan[0], -np.inf), earned)
    return worth


@given(TRACES, st.integers(0, 99))
def test_mpcs_search_finds_a_plan_as_good_as_the_best_of_all(trace, seed):
    ladder = DEFAULT_LADDER[1:5]
    sizes = np.random.default_rng(seed).uniform(250, 750, (7, 4)) * [k for _, k in ladder]
    picked = stream(39, trace, player=Player(abr="mpc", ladder=ladder), sizes=sizes).kbps

    def follow(state):
        rung = state.kbps.index(picked[state.segment])
        if state.segment:
            worth = every_plan_tried(state)
            assert worth[rung] == pytest.approx(max(worth.values()), abs=1e-3)
        return rung

    assert stream(39, trace, player=Player(abr=follow, ladder=ladder), sizes=sizes).kbps == picked


def test_buffer_reproduces_its_published_log_on_every_trace(shared_data):
    ours = abr_reference.streamed(shared_data / "abr", "buffer")
    theirs = abr_reference.published(shared_data / "abr", "buffer")
    assert ours["trace"].n_unique() == 142
    assert ours["kbps"].to_list() == theirs["kbps"].to_list()
    assert (ours["wait_s"] - theirs["wait_s"]).abs().max() < 1e-6


@pytest.mark.parametrize("rule", ["rate", "bola", "mpc"])
def test_the_other_rules_score_about_as_published_or_better(shared_data, rule):
    logs = (
        log(shared_data / "abr", rule) for log in (abr_reference.streamed, abr_reference.published)
    )
    ours, theirs = map(abr_reference.score, logs)
    assert ours > theirs - 0.03


@pytest.mark.parametrize(
    ("source_px", "lowered_px", "rungs"),
    [
        (0, 0, list(DEFAULT_LADDER)),
        (720, 0, list(DEFAULT_LADDER[:5])),
        (541, 0, [*DEFAULT_LADDER[:3], (540, 1850)]),
        (120, 0, [(120, 300)]),
        (1080, 360, list(DEFAULT_LADDER[:2])),
    ],
)
def test_no_rung_enlarges_a_video(source_px, lowered_px, rungs):
    assert Player().rungs(source_px, lowered_px) == rungs


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Player(abr="best"), "abr is buffer, rate, bola, mpc or a function"),
        (lambda: Player(ladder=[(480, 900), (240, 300)]), "bitrates must rise"),
        (lambda: Player(ladder=[]), "1 to 12 rungs"),
        (lambda: stream(10, [(5, 0)]), "access .* must carry something"),
        (lambda: stream(10, None, [1, 2, 3]), "origin must be a throughput"),
        (lambda: stream(10, sizes=[[1, 2]]), "rows of 6 sizes"),
        (lambda: stream(float("nan")), "must last"),
        (lambda: stream(10, player=Player(abr=lambda state: 750)), "returned 750 .* from 0 to 5"),
        (lambda: stream(10, player=Player(abr=lambda state: state.rungs[-1])), "line .*IndexError"),
    ],
)
def test_what_cannot_be_streamed_is_refused_with_its_cause(call, message):
    with pytest.raises(RecommenderError, match=message):
        call()
