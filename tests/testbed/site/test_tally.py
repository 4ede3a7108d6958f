"""What events add up to, however they arrive."""

import json
import time

from hypothesis import given
from hypothesis import strategies as st

from recommender.delivery.scripts import fixed_plan
from testbed.sessions.views.events import parse_events
from testbed.sessions.views.tally import place_in, tally
from tests.studies import Participant, app_of, exported, rating, write_study

PLAN = fixed_plan(30)


def stall(at_s, length_ms, cut=False):
    wait = {"position_s": at_s, "planned_position_s": at_s, "duration_ms": length_ms}
    return {"type": "stall", "detail": "cut short" if cut else None, **wait}


REPORTS = st.one_of(
    st.builds(stall, st.sampled_from([8, 16, 24]), st.integers(0, 1000), st.booleans()),
    st.fixed_dictionaries({"type": st.just("progress"), "position_s": st.floats(0, 40)}),
)


@given(st.lists(st.tuples(st.integers(0, 2), REPORTS)), st.randoms())
def test_the_order_of_arrival_changes_nothing_and_no_stall_counts_twice(reports, rng):
    sent = [{"page": page, "number": n, "time_ms": n, **e} for n, (page, e) in enumerate(reports)]
    events = parse_events(json.dumps(sent))
    shuffled = rng.sample(events, len(events))
    row = tally(events, PLAN, 30)
    assert (row, place_in(events)) == (tally(shuffled, PLAN, 30), place_in(shuffled))
    assert row["delivered_stalls"] <= row["due_stalls"] <= len(PLAN.stalls)
    assert row["delivered_stall_ms"] <= row["due_stall_ms"]
    assert row["watched_s"] <= 30


def test_a_closed_view_takes_only_what_happened_before_it_closed(tmp_path, server_settings):
    with app_of(write_study(tmp_path, server=server_settings)) as app:
        person = Participant(app).start()
        action = person.action
        person.rate()
        time.sleep(0.01)
        early = {"type": "progress", "position_s": 3, "time_ms": 1000}
        late = {"type": "progress", "position_s": 9, "time_ms": 600_000}
        batch = person.batch(early, late, rating("qos", 5) | {"time_ms": 600_000})
        assert person.send_events(batch, action, page=1, time_ms=600_000).status_code == 409
    assert exported(tmp_path).views.select("watched_s", "qos").row(0) == (3, 2)


def test_an_older_page_is_told_to_stop_and_its_stalls_count_once(tmp_path):
    with app_of(write_study(tmp_path)) as app:
        person = Participant(app).send(agree="yes").send().send(video=1)
        answers = [
            person.send_events(person.batch(stall(8, 1000) | {"page": page}), page=page)
            for page in (1, 2, 1)
        ]
    assert exported(tmp_path).views["delivered_stalls"][0] == 1
    assert [answer.status_code for answer in answers] == [204, 204, 409]


def test_a_rated_view_outlasts_its_videos_failure(tmp_path, server_settings):
    with app_of(write_study(tmp_path, server=server_settings)) as app:
        person = Participant(app).start()
        person.send_events(person.batch(rating("qos", 1)))
        person.fail()
        assert exported(tmp_path).views["qos"].to_list() == [1]
        assert person.send(video=person.offered[0]).finish().code
    first = exported(tmp_path).views.select("qos", "qoe", "playback_error", "outcome").row(0)
    assert first == (1, None, "media 4", "continued")
