import numpy as np
import pytest

from recommender import PlaybackPlan, fixed_plan, playback_stars
from recommender.delivery.delivery import Viewing
from recommender.delivery.fixed import FixedDelivery
from recommender.delivery.sampling import Sampler, likely_values
from recommender.delivery.scripts import Script
from recommender.quality.star_map import Judge
from recommender.streaming.links import NO_LINKS
from recommender.streaming.player import Player
from recommender.streaming.streamer import Streamer, new_requests


def scripted(durations_s, source_px=0, **script):
    heights = np.full(len(durations_s), source_px), np.zeros(len(durations_s), int)
    return FixedDelivery(np.array(durations_s, float), *heights, Judge(), Script(**script))


def test_fixed_stalls_follow_content_time_and_spare_the_very_end():
    assert fixed_plan(24.1).stalls == ((8, 1000), (16, 1000))
    assert fixed_plan(5).stalls == ((2.5, 1000),)
    assert fixed_plan(30, stall_ms=0, startup_ms=700) == PlaybackPlan(700)


def test_the_papers_beat_earns_the_papers_stars_on_a_video_of_any_length():
    expected = scripted([5, 24, 210, 3000]).expected
    assert 1 + (expected.stars[1] - 1) * expected.kept[0] == pytest.approx(1.87, abs=0.001)
    assert expected.stars[0] * expected.kept[1] == pytest.approx(4.31)


def test_a_script_is_cut_to_the_video_and_rated_as_it_is_played():
    quality, stalls = ((10, 20, 240, 0), (20, 40, 480, 500)), ((5, 2000), (28, 500))
    delivery = scripted([8, 25, 60], startup_ms=300, stalls=stalls, quality=quality)
    short, middle, long = (delivery.plan(Viewing(n, d)) for n, d in enumerate([8, 25, 60]))
    assert (short.stalls, short.quality) == (((5, 2000),), ((0, 1080, 0),))
    assert middle.quality == ((0, 1080, 0), (10, 240, 0), (20, 480, 500))
    assert (long.stalls, long.switches, long.mean_height_px) == (stalls, 3, 740)
    flawless = (np.inf, np.inf)
    segments = [(10, *flawless), (10, 240, np.inf), (20, 480, 500), (20, *flawless)]
    waits = [(0, 0.3), (5, 2), (28, 0.5)]
    assert long.stars == pytest.approx(playback_stars(60, waits, segments), abs=0.001)
    assert delivery.plan(Viewing(0, 60)) == long
    assert delivery.ladder(1, False).cuts_s == (0, 5, 10, 15, 20)
    assert (delivery.ladder(1, True), delivery.plan(Viewing(1, 25, True)).quality) == (None, ())


def test_a_script_never_enlarges_a_picture():
    delivery = scripted([30], source_px=360, quality=((10, 20, 480, 0),))
    assert delivery.plan(Viewing(0, 30)).quality == ((0, 360, 0),)


def test_many_routes_are_estimated_nearly_as_if_each_were_played():
    sampler = Sampler(Streamer(Player(), Judge()), NO_LINKS, new_requests(1, 210)[0])
    rng = np.random.default_rng(0)
    kbps, response_time_s = np.exp(rng.uniform(4, 11, (6000, 1))), rng.exponential(0.5, (6000, 1))
    together = sampler.over_steady_routes(kbps, response_time_s)[:1000]
    each = sampler.over_steady_routes(kbps[:1000], response_time_s[:1000])
    assert np.abs(together - each).mean() < 0.01
    assert np.abs(together - each).max() < 0.2
    assert np.ptp(each) > 2.5


def test_likely_values_span_the_interval():
    [values] = likely_values(np.array([1.0]), np.array([4.0]), np.array([8.0]))
    assert values[[0, 2, 4]] == pytest.approx([1, 4, 8])
    assert np.all(np.diff(values) > 0)
