import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from analysis import DataError, read_table, read_text, write_csv
from analysis.tables.text import MAX_BYTES


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8", required=("id", "score"), **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode(encoding))
        return read_table(path, required=required, **options)

    return save


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("id,score\n007,1.5\n-ab,2\n", "utf-8"),
        ("id,score\r\n007,1.5\r\n-ab,2", "utf-8-sig"),
        ("id,score\r007,1.5\r-ab,2\r", "utf-8"),
        ("ID\tScore\r\n007\t1.5\r\n-ab\t2\r\n", "utf-16"),
        ("sep=;\nid;score\n007;1,5\n-ab;2\n", "cp1252"),
        ("Scores, by id\n\n score | id \n1.5 | 007\n\n|\n2 | '-ab\n\n", "utf-8"),
        ('"id", "score"\n"007", "1.5"\n"-ab", "2"\n', "utf-8"),
        ("id,score\n007,1.5,,\n-ab,2,,\n", "utf-8"),
        ('id,note,score\n007,12" single,1.5\n-ab,7" single,2\n', "utf-8"),
        ("id,score\n007,1.5\nid,score\n-ab,2\n", "utf-8"),
        ("id,score\n007,1.5\n-ab,2\nTotal,3.5\n", "utf-8"),
        ("```csv\nid,score\n007,1.5\n-ab,２\n```\n", "utf-8"),
        ("id  score\n007 1.5\n-ab 2\n", "utf-8"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(saved, content, encoding):
    table = saved(content, encoding)
    assert table.text("id").to_list() == ["007", "-ab"]
    assert table.numbers("score").to_list() == [1.5, 2]


def test_an_error_names_the_row_that_a_spreadsheet_shows(saved):
    table = saved('Title\n\nid,score\n"two\nlines",1\n\nb,7\n')
    with pytest.raises(
        DataError, match=r"table.csv, row 6, column score: '7' is not between 1 and 5"
    ):
        table.integers("score", minimum=1, maximum=5)
    with pytest.raises(DataError, match="row 6, column id: 'b' is unknown"):
        table.refuse(1, "id", "is unknown")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,points\na,1\n", "no column named score. Its header .row 1. has: id, points"),
        ("id,score,Score\na,1,2\n", "two columns stand for score"),
        ("id,score\na,1\nb,c,2\n", "row 3 has 3 cells"),
        ('id,score\n"a,1\nb,2\n', "row 2 cannot be read"),
        ("id,score\na,1\nb", "row 3 has too few cells"),
        ("id,score\na,high\n", "'high' is not a number"),
        ("id,score\na,inf\n", "not a finite number"),
        ("id;score\na;1,234\n", "decimal comma or a thousands separator"),
        ("id;score\na;1.250\nb;310\n", "row 2, column score: '1.250' could hold a decimal point"),
        ("id,score\na,1.250\nb,310\n", "Write 1250 or 1.2500"),
        ("id;score\na;1,5\nb;2.5\n", "'1,5' is not a number"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused(saved, content, message):
    with pytest.raises(DataError, match=message):
        saved(content).numbers("score")


@pytest.mark.parametrize(
    ("cells", "getter", "values"),
    [
        (["1,234,567", "12"], "integers", [1234567, 12]),
        (["1.234", "12"], "integers", [1234, 12]),
        (["4.0", "NA", ""], "integers", [4, None, None]),
        (["1 234,5", "1,250"], "numbers", [1234.5, 1.25]),
        (["1.234", "2e-3"], "numbers", [1.234, 0.002]),
        (["TRUE", "0", "no", "", "1,0"], "flags", [True, False, False, None, True]),
    ],
)
def test_spellings_of_numbers_and_flags(saved, cells, getter, values):
    table = saved("id;score\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert getattr(table, getter)("score").to_list() == values


@pytest.mark.parametrize(("other", "score"), [("0,5", 1250), ("0.5", 1.25)])
def test_another_column_settles_the_decimal_mark(saved, other, score):
    table = saved(f"id;score;share\na;1.250;{other}\n", optional=["share"])
    assert table.numbers("score").to_list() == [score]


def test_a_last_row_named_total_is_data_if_it_holds_text(saved):
    table = saved("id,score,title\na,1,Rain\ntotal,2,Eclipse\n")
    assert table.text("id").to_list() == ["a", "total"]


def test_half_a_star_is_not_a_whole_number(saved):
    with pytest.raises(DataError, match="not a whole number"):
        saved("id,score\na,3.5\n").integers("score")


def test_aliases_and_optional_columns(saved):
    content = "Video ID,score,Extra\na,1,x\n"
    table = saved(content, optional=["tags"], aliases={"video_id": "id"})
    assert table.columns == ["id", "score"]
    assert table.text("tags").to_list() == [None]


def test_a_workbook_is_searched_for_its_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        sheet = book.add_worksheet("Data")
        for row, cells in ((1, ["Title"]), (3, ["ID", "Score"]), (4, ["007", 4]), (6, [12, 9])):
            sheet.write_row(row, 1, cells)
    table = read_table(tmp_path / "book.xlsx", required=["id", "score"])
    assert table.text("id").to_list() == ["007", "12"]
    with pytest.raises(DataError, match="row 7, column score: '9'"):
        table.integers("score", maximum=5)


def test_parquet_keeps_its_values(tmp_path):
    pl.DataFrame({"Id": ["'-a"], "score": [1.234], "ok": [True]}).write_parquet(tmp_path / "t.pq")
    table = read_table(tmp_path / "t.pq", required=["id", "score", "ok"])
    assert (table.text("id")[0], table.numbers("score")[0], table.flags("ok")[0]) == (
        "'-a",
        1.234,
        True,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1 cut", "cannot be read as a Parquet table"),
        (b"PK\x03\x04 cut", "cannot be read as a workbook"),
        (bytes(range(256)) * 9, "is not UTF-8 text"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_table(tmp_path / "file", required=["id"])


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(DataError, match="the limit is 1000 MB"):
        read_text(tmp_path / "huge.csv")


@given(
    st.lists(st.text("=+-@'\",;\n aé1β", min_size=1).filter(lambda s: s == s.strip()), min_size=1)
)
def test_written_text_is_no_formula_and_reads_back(tmp_path, texts):
    write_csv(pl.DataFrame({"text": texts, "n": 1}), tmp_path / "out.csv")
    raw = pl.read_csv(tmp_path / "out.csv", infer_schema=False)["text"]
    assert not raw.str.contains(r"^[=+\-@]").any()
    assert read_table(tmp_path / "out.csv", required=["text", "n"]).text("text").to_list() == texts
