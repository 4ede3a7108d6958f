"""A trace is read in its own units, or refused by name."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import DataError
from testbed.errors import StudyError
from testbed.sources.traces import read_traces
from tests.studies import write_study


@pytest.fixture
def read(tmp_path):
    def read(text, name="walk.txt", **options):
        (tmp_path / name).write_text(text)
        links = read_traces(tmp_path / name, **options)[1]
        return links.end_s.tolist(), links.kbps.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0 800.5\n500 2000\n2000 1",
        "0\t800,5\n500\t2000\n2000\t1",
        "0 800,5\n500 2000\n2000 1",
        "0;800,5\r\n500;2000\r\n2000;1",
        "time,kbps\n0,800.5\n\n500,2000\n2000,1",
        "ts,dl\n0,800.5\n500,2000\n2000,1",
        "Bus ride, day one\n0 800.5\n500 2000\n2000 1",
        "0.0\t0.8005\n0.5\t2.0\n2.0\t1.0",
        "time_s,mbps\n0,0.8005\n0.5,2\n2,1",
        "# time_s kbps\n0 800.5\n0.5 2000\n2 1",
        "Time (s) Throughput (kbit/s)\n0 800.5\n0.5 2000\n2 1",
        "Zeit (s);Durchsatz (kbit/s)\n0;800,5\n0,5;2000\n2;1",
        "bps,signal,time_ms\n800500,-90,7000\n2000000,-91,7500\n1,-90,9000",
        "time,kbps\n2024-05-01 23:59:59,800.5\n2024-05-01 23:59:59.5,2000\n2024-05-02 00:00:01,1",
    ],
)
def test_a_trace_reads_alike_in_any_units_and_layout(read, text):
    ends_s, kbps = read(text)
    assert (ends_s, kbps) == (pytest.approx([0.5, 2]), pytest.approx([800.5, 2000]))


@given(
    st.lists(st.tuples(st.integers(100, 5000), st.integers(200, 90_000)), min_size=2, max_size=20),
    st.sampled_from([" ", "\t", ",", ";"]),
    st.booleans(),
)
def test_both_usual_units_are_told_apart_with_no_header(read, periods, separator, in_seconds):
    lengths_ms, kbps = np.array(periods).T
    times_ms = np.cumsum(lengths_ms) - lengths_ms
    shown = "{:.4f}".format if in_seconds else "{:.0f}".format
    rows = np.column_stack([times_ms, kbps]) / (1000 if in_seconds else 1)
    ends_s, rates = read("".join(separator.join(map(shown, row)) + "\n" for row in rows))
    assert (ends_s, rates) == (pytest.approx(times_ms[1:] / 1000), pytest.approx(kbps[:-1]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0 4000\n1 4100\n2 4000", "a.txt does not state its units"),
        ("a.txt", "0 4.5\n1000 4.1\n2000 4", "a.txt does not state its units"),
        ("a.csv", "time_ms,kB/s\n0,500\n1000,400", "'kB/s' is in a unit that qosrec does not read"),
        ("a.csv", "time_us,kbps\n0,500\n1000,400", "'time_us' is in a unit"),
        ("a.csv", "when,rsrp,dl\n0,-90,400\n1000,-91,500", "has: when, rsrp, dl"),
        ("a.csv", "time,kbps\n01/02/2024 10:00,5\n01/02/2024 10:01,5", "is not a time such as"),
        ("a.txt", "0 500\n900 fast", "row 2, column throughput: 'fast' is not a number"),
        ("a.txt", "900 500\n0 500", "times must rise"),
        ("a.txt", "0 0\n900 0", "needs some throughput"),
        ("a.txt", "0 500\n", "at least two rows"),
        ("a.txt", "", "is empty"),
        ("a.json", '[{"duration_ms": 1', "should be a JSON list"),
    ],
)
def test_an_ambiguous_or_faulty_trace_is_refused(read, name, text, message):
    with pytest.raises((StudyError, DataError), match=message):
        read(text, name)


def test_a_damaged_first_row_does_not_pass_for_a_header(read, caplog):
    assert read("n/a 900\n0 500\n1000 400") == ([1], [500])
    assert "Rows left out above the table: 1, such as 'n/a 900'" in caplog.text


def checked(folder, qosrec, files, **network):
    write_study(folder, videos=8, network={"traces": "traces", **network})
    (folder / "traces").mkdir()
    for name, text in files.items():
        (folder / "traces" / name).write_text(text)
    return re.sub(" +", " ", qosrec("catalog", "check", folder))


def test_the_check_lists_every_trace_and_names_what_it_skipped(tmp_path, qosrec):
    files = {
        "bus": "0 4.0\n30 2.0\n" + "".join(f"{31 + n} 2.0\n" for n in range(30)),
        "car.log": "0 900\n20000 900\n",
        "tram.2010-09-13": "0 1500\n5000 1500\n",
        "walk.txt": "0 900\n1000 900\n",
        "map.png": "",
    }
    report = checked(tmp_path, qosrec, files)
    for line in ("bus 60.0 3,000", "car.log 20.0 900", "tram.2010-09-13 5.0 1,500"):
        assert line in report
    assert "bus: Read as seconds and Mbit/s" in report
    assert "car.log: Read as milliseconds and kbit/s" in report
    assert "Not read as traces: map.png" in report


def test_a_drive_test_is_read_by_its_header(tmp_path, qosrec):
    rows = (
        f"2023.06.01_08.00.{s:02},40,{rate},9" for s, rate in [(0, 100), (2, 7), (2, 400), (3, 1)]
    )
    text = "\n".join(["Timestamp,Speed,DL_bitrate,UL_bitrate", *rows])
    report = checked(tmp_path, qosrec, {"drive.csv": text})
    assert "drive.csv 3.0 200" in report
    assert "Columns not used: Speed, UL_bitrate" in report
    assert "1 of 4 rows have the time of the next" in report


def test_the_study_file_can_name_columns_by_position(tmp_path, qosrec):
    files = {"a.txt": "0 51.1 4000\n1 51.2 2000\n2 51.3 1\n"}
    report = checked(tmp_path, qosrec, files, columns={"time_s": 1, "kbps": 3}, scale=2.0)
    assert "a.txt 2.0 6,000" in report


def test_the_published_hsdpa_traces_are_in_seconds_and_megabits(shared_data, caplog):
    folder = shared_data / "abr" / "traces"
    names, links = read_traces(folder)
    published = [np.loadtxt(folder / name) for name in names]
    assert len(names) == 142
    assert links.end_s[links.start[1:] - 1] == pytest.approx([np.ptp(t[:, 0]) for t in published])
    assert links.kbps == pytest.approx(np.concatenate([t[:-1, 1] for t in published]) * 1000)
    assert len(caplog.messages) == 1
