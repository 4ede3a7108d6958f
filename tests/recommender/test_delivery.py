import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import Player, StallPlan, StarMap, fixed_plan
from recommender.delivery.buffer import network_plan
from recommender.delivery.networks import Links, steady_links
from recommender.delivery.stars import likely_values, qos_stars

PLAYER = Player(bitrate_kbps=1000.0, segment_s=2.0, buffer_s=10.0, max_stall_s=10.0)


def steady(kbps, response_time_s=0.0):
    return steady_links(np.array([kbps]), np.array([response_time_s]))


def test_fixed_stalls_follow_content_time_and_spare_the_very_end():
    assert fixed_plan(24.1).stalls == ((8, 1000), (16, 1000))
    assert fixed_plan(5).stalls == ((2.5, 1000),)
    assert fixed_plan(30, stall_ms=0, startup_ms=700) == StallPlan(700)


def test_a_slow_link_stalls_for_fetch_time_less_buffer():
    # Each 2 s segment takes 0.5 + 2.5 s.
    assert network_plan(PLAYER, steady(800, 0.5), 0, 6) == StallPlan(3000, ((2, 1000), (4, 1000)))


def test_a_buffer_rides_out_part_of_an_outage():
    links = Links(
        np.array([0, 3]), np.array([2.0, 9, 99]), np.array([2000.0, 0, 2000]), np.zeros(1)
    )
    # Two segments arrive by 2 s and play until 5 s; the third arrives at 10 s.
    assert network_plan(PLAYER, links, 0, 10) == StallPlan(1000, ((4, 5000),))


@given(st.floats(1, 1e5), st.floats(1, 10), st.floats(0, 5), st.floats(1, 300))
def test_more_throughput_never_means_more_waiting(kbps, gain, response_time_s, duration_s):
    def waited(kbps):
        plan = network_plan(PLAYER, steady(kbps, response_time_s), 0, duration_s)
        assert all(0 < at_s < duration_s and ms <= 10_000 for at_s, ms in plan.stalls)
        return plan.startup_ms + sum(ms for _, ms in plan.stalls)

    assert waited(kbps * gain) <= waited(kbps)


def test_stars_pass_through_the_papers_two_points():
    assert qos_stars(StarMap(), np.array([0, 1 / 8]), np.zeros(2)) == pytest.approx([4.31, 1.87])


def test_likely_values_span_the_interval():
    [values] = likely_values(np.array([1.0]), np.array([4.0]), np.array([8.0]))
    assert values[[0, 2, 4]] == pytest.approx([1, 4, 8])
    assert np.all(np.diff(values) > 0)
