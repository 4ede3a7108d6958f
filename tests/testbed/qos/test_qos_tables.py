import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import DataError, write_csv
from predictor import PredictorError
from testbed.qos import read_measurements


@pytest.fixture
def read(tmp_path):
    def read(text, **others):
        for name, content in {"measurements": text, **others}.items():
            (tmp_path / f"{name}.csv").write_text(content)
        return read_measurements(tmp_path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "user,service,rt,tp\n1,x,0.25,1500\n2,x,2,\n",
        "\ufeffProbe of May\n\nUser ID;Service;Response time (s);Throughput (kbps)\r\n"
        "1;x;0,25;1500\r\n;;;\r\n2;x;2;NA\r\n",
        "service\tuser\trt_ms\tThroughput (Mbps)\tnote\nx\t1\t250\t1.5\tfine\nx\t2\t2000\t-1\t\n",
        "user,service,rt,tp\n1.0,x,0.2,1500\n1.0,x,0.3,\n2.0,x,2,0\n",
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(read, text):
    assert read(text).to_frame().rows() == [("1", "x", 0.25, 1500), ("2", "x", 2, None)]


def test_attributes_come_from_files_and_from_columns(read):
    data = read(
        "user,service,rt,user_country,service_provider\na,x,1,NA,p\na,y,2,,null\n",
        users="User,ASN,Lat\na,AS1,12.5\nidle,AS2,\n",
    )

    assert data.users.select("id", "region", "autonomous_system", "latitude").rows() == [
        ("a", "NA", "AS1", 12.5),
        ("idle", None, "AS2", None),
    ]
    assert data.services["provider"].to_list() == ["p", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("user,service,rt\n", "There is no measurement"),
        ("user,rt\na,1\n", "no column named service"),
        ("user,service,speed\na,x,1\n", "no column named rt"),
        ("user,service,rt\na,x,1\na,y,slow\n", "row 3, column rt: 'slow' is not a number"),
        ("user,service,rt\na,,1\n", "row 2, column service"),
        ("user,service,rt,rt_ms\na,x,1,1000\n", "both rt and rt_ms"),
        ("user,service,rt,user_region\na,x,1,Chile\na,y,1,Peru\n", "'a' is described twice"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises((DataError, PredictorError), match=message):
        read(text)


def test_a_folder_with_no_data_says_what_it_needs(tmp_path):
    with pytest.raises(PredictorError, match=r"neither measurements\.csv nor the WS-DREAM files"):
        read_measurements(tmp_path)


ids = st.text("ab0=-,;\"'", min_size=1, max_size=4)


@given(st.dictionaries(st.tuples(ids, ids), st.floats(0.001, 1e6), min_size=1, max_size=10))
def test_written_measurements_read_back(tmp_path, cells):
    rows = [(*pair, rt) for pair, rt in cells.items()]
    write_csv(pl.DataFrame(rows, ["user", "service", "rt"], orient="row"), tmp_path / "cells.csv")

    found = read_measurements(tmp_path / "cells.csv").to_frame().drop("tp").rows()

    assert sorted(found) == sorted(rows)
