import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender import RecommenderError, playback_stars
from recommender.quality.model import DEVICES

STALL = st.tuples(st.just(0.0) | st.floats(0, 60), st.floats(0, 100))
STALLS = st.lists(STALL, max_size=8)
SEGMENTS = st.lists(
    st.tuples(st.floats(0.1, 30), st.integers(50, 2160), st.floats(20, 30_000)),
    min_size=1,
    max_size=12,
)
DEVICE = st.sampled_from(sorted(DEVICES))
HIGH, LOW = (1080, 4300), (240, 300)


@settings(max_examples=300)
@given(STALLS, STALL, SEGMENTS, DEVICE)
def test_a_further_stall_never_raises_it(stalls, further, segments, device):
    before = playback_stars(60, stalls, segments, device)
    assert 1 <= playback_stars(60, [further, *stalls], segments, device) <= before + 1e-12 < 5


@settings(max_examples=300)
@given(STALLS, SEGMENTS, st.integers(0, 11), st.floats(0.05, 1), st.floats(0.05, 1), DEVICE)
def test_a_worse_picture_never_raises_it(stalls, segments, place, height, bitrate, device):
    worse = np.array(segments)
    worse[place % len(worse), 1:] *= height, bitrate
    before, after, flawless = (
        playback_stars(60, stalls, s, device) for s in (segments, worse, None)
    )
    assert after - 1e-12 <= before <= flawless


@given(SEGMENTS)
def test_how_a_picture_is_cut_into_segments_hardly_matters(segments):
    halves = [(length_s / 2, *rest) for length_s, *rest in segments for _ in range(2)]
    assert playback_stars(60, None, halves) == pytest.approx(
        playback_stars(60, None, segments), abs=0.1
    )


def test_it_heeds_switches_the_number_of_stalls_and_the_screen():
    calm, restless = ([(30, *LOW), (60, *HIGH), (30, *LOW)], [(4, *LOW), (4, *HIGH)] * 15)
    assert playback_stars(120, None, restless) < playback_stars(120, None, calm) - 0.5
    five_short = [(10 * n, 2) for n in range(1, 6)]
    assert playback_stars(60, five_short) < playback_stars(60, [(30, 10)]) - 0.5
    assert playback_stars(60, [(30, 10)]) < playback_stars(60, [(0, 10)]) < playback_stars(60)
    on = [playback_stars(60, None, [(60, 480, 900)], d) for d in ("desktop", "tablet", "phone")]
    assert on[0] < on[1] < on[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "duration_s must be above 0"),
        ((None,), "duration_s must be above 0"),
        (("long",), "duration_s must be a number"),
        ((60, [(5, -1)]), "0 or more"),
        ((60, [(5000, 1)]), "past the video's end"),
        ((60, [5, 1]), "Each stall must be two numbers"),
        ((60, [], [(4, 720)]), "Each segment must be three numbers"),
        ((60, [], [(4, 720, float("nan"))]), "above 0"),
        ((60, [], [], "watch"), "device is desktop"),
    ],
)
def test_a_playback_that_cannot_be_is_refused(arguments, message):
    with pytest.raises(RecommenderError, match=message):
        playback_stars(*arguments)
