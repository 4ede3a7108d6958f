import json
import re
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import About, Dataset, Options, analyze, write_report
from analysis.report.blocks import Table
from analysis.report.outline import outline
from analysis.report.table_files import as_frame, as_latex
from recommender.qoe_model import QoeModel
from tests.analysis.generated import changed, generate, save

ODD_ARM = "=<b>$x_{1}$ & 50%\\"
PILOT = """session_id,arm,step,video_id,cached,interest,qos,qor,qoe
a,control,1,v1,1,4,5,3,5
a,control,2,v2,0,5,1,3,2
b,nudged,1,v1,1,2,5,3,4
b,nudged,2,-v3,1,4,4,3,4
c,nudged,1,v2,1,5,5,3,
"""


def words(report):
    findings = [f for section in report.sections for f in section.findings]
    return " ".join(f"{f.headline} {f.detail}" for f in [*report.cautions, *findings])


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, qosrec):
    """The whole report, through the command, on a simulated study with an awkward arm name."""
    folder, study = tmp_path_factory.mktemp("simulated"), generate(200, source="simulated")

    def rename(rows):
        return rows.with_columns(pl.col("arm").replace("nudged", ODD_ARM))

    about = replace(study.about, title="<i>Trial</i>", assumptions=["Nudging costs <0.3 stars."])
    save(changed(study, about, sessions=rename, views=rename), folder / "data")
    qosrec("analyze", folder / "data", "--out", folder / "out", "--exclude", "device=phone")
    return folder / "out"


def test_every_figure_and_table_is_a_file_too(simulated):
    html = (simulated / "report.html").read_text("utf-8")
    for pattern, start, tag in (
        ("*.pdf", b"%PDF", "<img"),
        ("*.png", b"\x89PNG", "<img"),
        ("*.tex", b"%", "<table"),
        ("*.csv", b"", "<table"),
    ):
        files = list(simulated.rglob(pattern))
        assert len(files) == html.count(tag) > 10
        assert all(file.read_bytes().startswith(start) for file in files)
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', html)
    )


def test_the_saved_model_is_the_one_reported(simulated):
    fit = json.loads((simulated / "results.json").read_bytes())["ordinal"]["all_rows"]
    model = QoeModel.load(simulated / "qoe_model.json")
    assert model.min_weight == fit["weights"]["min"]["value"]
    assert model.predict(2, 5) == fit["predictions"][1][4]


def test_simulated_data_is_labelled_throughout(simulated):
    html = (simulated / "report.html").read_text("utf-8")
    assert "No person took part" in html
    assert "Under the assumptions, compared with plain" in html
    assert "Nudging costs &lt;0.3 stars." in html
    assert html.count("Simulated data. ") == html.count("<img") + html.count("<table")
    assert all("Simulated data." in file.read_text("utf-8") for file in simulated.rglob("*.tex"))
    assert all(pl.read_csv(file)["source"][0] == "simulated" for file in simulated.rglob("*.csv"))


def test_a_researchers_text_stays_text(simulated):
    html = (simulated / "report.html").read_text("utf-8")
    assert "<i>Trial" not in html
    assert ODD_ARM not in html
    latex = (simulated / "tables" / "arm_means.tex").read_text("utf-8")
    assert r"=\textless{}b\textgreater{}\$x\_\{1\}\$ \& 50\%\textbackslash{}" in latex
    assert f"'{ODD_ARM}" in pl.read_csv(simulated / "tables" / "arm_means.csv")["arm"]


def test_csv_holds_exact_numbers_where_latex_rounds():
    mean = analyze(generate(6)).ratings.all["qoe"]
    table = Table("t", "c", {"Mean QoE": "number"}, [[mean]])
    assert as_frame(table).to_dicts() == [
        {"mean_qoe": mean.mean, "mean_qoe_low": mean.low, "mean_qoe_high": mean.high}
    ]
    assert f"{mean.mean:.2f} [{mean.low:.2f}, {mean.high:.2f}]" in as_latex(table)


def test_a_three_person_pilot_says_what_cannot_be_estimated_and_gives_the_rest(tmp_path, qosrec):
    (tmp_path / "views.csv").write_text(PILOT)
    out = tmp_path / "out"
    qosrec("analyze", tmp_path, "--out", out)
    results, html = (
        json.loads((out / "results.json").read_bytes()),
        (out / "report.html").read_text("utf-8"),
    )
    assert (results["ratings"]["high"]["qos"]["n"], results["ratings"]["high"]["qos"]["mean"]) == (
        4,
        4.75,
    )
    assert results["ratings"]["high"]["qor"]["low"] is None
    assert "Intervals and tests on QoR" in html
    assert "It needs 30 views" in html
    assert "Arm nudged cannot be compared with control" in html


def test_versions_and_bots_are_never_pooled_silently():
    study = generate(8)
    versions = {"v1": {"stalls": {"stall_ms": 1000}}, "v2": {"stalls": {"stall_ms": 2000}}}
    labels = {
        "version": pl.Series(["v1"] * 4 + ["v2"] * 4),
        "kind": pl.Series(["bot"] + ["participant"] * 7),
    }
    dataset = changed(
        study, replace(study.about, versions=versions), sessions=lambda s: s.with_columns(**labels)
    )
    said = words(outline(analyze(dataset)))
    assert "pools 2 versions" in said
    assert "differ in stalls.stall_ms" in said
    assert "bots make up 1 of the 8" in said
    assert "pools" not in words(outline(analyze(dataset, Options(only={"version": ["v2"]}))))


@pytest.mark.parametrize(
    ("sessions", "cost", "claim"),
    [
        (2000, 0, "did not lose as much as 0.3 stars of interest or QoR"),
        (2000, 0.7, "lost more than 0.3 stars of interest"),
        (16, 0, "cannot rule out that arm nudged harms"),
    ],
)
def test_findings_follow_the_data(sessions, cost, claim):
    study = generate(sessions, nudging=0, interest_cost=cost)
    said = words(outline(analyze(changed(study, views=lambda rows: rows.with_columns(qoe=None)))))
    assert claim in said
    assert ("was lower in interest" in said) == bool(cost)


def test_a_ratings_table_gives_the_fixed_keys_and_names_its_limit(tmp_path, qosrec):
    (tmp_path / "r.csv").write_text("QoS;Int;QoE;Hit\n5;4;4;1\n4;2;3;1\n1;5;2;0\n")
    assert "who gave which rating" in qosrec("analyze", tmp_path / "r.csv", "--out", tmp_path / "o")
    results = json.loads((tmp_path / "o" / "results.json").read_bytes())
    assert results["ratings"]["high"]["qoe"]["mean"] == 3.5
    assert "order" in results["left_out"]["hit_ratio"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("qos,interest,qoe\n5,4,4\n5,4,6\n", [], "row 3, column qoe: '6' is not between 1 and 5"),
        ("qos,interest\n5,4\n", [], "no column named qoe"),
        ("qos,interest,qoe\n", [], "no ratings"),
        ("qos,interest,qoe\n5,4,4\n", ["--only", "GR"], "COLUMN=VALUE"),
    ],
)
def test_bad_input_gets_one_message_and_no_report(tmp_path, qosrec, content, options, message):
    (tmp_path / "r.csv").write_text(content)
    said = qosrec("analyze", tmp_path / "r.csv", "--out", tmp_path / "o", *options, fails=True)
    assert message in said
    assert not (tmp_path / "o").exists()


def test_sessions_without_a_view_give_the_flow(tmp_path):
    sessions = pl.DataFrame({"session_id": ["a", "b"], "arm": ["x", "y"], "status": "open"})
    results = analyze(Dataset.from_frames(About("t", "live"), sessions=sessions))
    write_report(results, tmp_path)
    assert results.flow.total.open == 2
    assert "supports no finding" in (tmp_path / "report.html").read_text("utf-8")


@given(
    sessions=st.integers(1, 7),
    seed=st.integers(0, 99),
    blank=st.sets(
        st.sampled_from(
            [
                "cached",
                "interest",
                "qos",
                "qor",
                "qoe",
                "origin",
                "outcome",
                "position",
                "due_stalls",
            ]
        )
    ),
    constant=st.sets(st.sampled_from(["cached", "interest", "qos", "qor", "qoe"])),
    slates=st.booleans(),
)
def test_any_small_study_gives_a_report(sessions, seed, blank, constant, slates):
    columns = dict.fromkeys(constant, 1) | dict.fromkeys(blank)
    dataset = changed(
        generate(sessions, seed=seed),
        views=lambda rows: rows.with_columns(**columns),
        recommendations=lambda rows: rows if slates else rows.clear(),
    )
    results = analyze(dataset)
    report = outline(results)
    assert json.loads(results.to_json())["flow"]["total"]["sessions"] == sessions
    tables = [as_latex(table) for section in report.sections for table in section.tables]
    assert not re.search(r"\b(nan|None|inf)\b", words(report) + "".join(tables))
    assert "\u2013" not in words(report)


@pytest.mark.parametrize("page", ["analysis.md", "dataset.md"])
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    save(generate(14), tmp_path / "dataset")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
