"""Whatever a policy reads, a change to it makes a new version, and the old one keeps its own."""

import pickle
import sys

import pytest

from testbed import Experiment, Study, StudyError, sweep
from testbed.study.building import build
from testbed.study.versions.file import load_version
from tests.own_code import custom
from tests.studies import Participant, app_of, write_study

HEAD = "import sqlite3\nfrom pathlib import Path\n\nimport polars as pl\n\n"
CLASS = """
class Mine:
    def __init__(self):
        {at_first}

    def recommend(self, video, context):
        return [{each_time}]

def pick(video, context):
    return Mine().recommend(video, context)
"""
WAYS = {
    "beside": ("self.v = (Path(__file__).parent / 'data' / 'best.txt').read_text()", "self.v"),
    "relative": ("pass", "open('data/best.txt').read()"),
    "in parts": ("pass", "Path('data', 'best.txt').read_text()"),
    "computed": ("self.v = next(Path('da' + 'ta').iterdir()).read_text()", "self.v"),
    "compiled": ("pass", "pl.read_csv('data/best.txt', has_header=False).item()"),
    "pattern": ("pass", "pl.read_csv(next(Path('data').glob('*.txt')), has_header=False).item()"),
    "listed": ("pass", "pl.read_csv(next(Path('data').iterdir()), has_header=False).item()"),
    "module": ("pass", "__import__('lib.choice').choice.BEST"),
    "late import": ("from lib import choice; self.v = choice.BEST", "self.v"),
}


def write_policy(folder, at_first, each_time, kind="class", **more):
    function = {"policy": "custom", "function": "mine.py:pick"} | more
    write_study(folder, arms={"a": custom("mine.py:Mine", **more) if kind == "class" else function})
    (folder / "mine.py").write_text(HEAD + CLASS.format(at_first=at_first, each_time=each_time))


def choose(folder, video):
    for name, text in (("data/best.txt", video), ("lib/choice.py", f"BEST = {video!r}")):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def first_offered(version):
    return version.ids[version.recommender("a", "GR").slate(0)[0].video]


@pytest.mark.parametrize("kind", ["class", "function"])
@pytest.mark.parametrize("way", WAYS)
def test_a_changed_file_makes_a_new_version(tmp_path, way, kind):
    write_policy(tmp_path, *WAYS[way], kind, **{"files": ["lib"]} if way == "module" else {})
    if (way, kind) == ("computed", "function"):
        choose(tmp_path, "v20")
        with pytest.raises(StudyError, match="list it in the `files` setting"):
            build(Study.open(tmp_path))
        write_policy(tmp_path, *WAYS[way], kind, files=["data"])
    versions = []
    for video in ("v20", "v31"):
        choose(tmp_path, video)
        versions.append(build(Study.open(tmp_path)).version.id)
    (tmp_path / "notes.md").write_text("of no concern to the policy")
    assert build(Study.open(tmp_path), force=True).version.id == versions[1]
    both = [load_version(tmp_path / "versions", version) for version in versions]
    assert [first_offered(version) for version in both * 2] == ["v20", "v31"] * 2
    assert not {"lib", "mine"} & set(sys.modules)
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize("kind", ["class", "function"])
def test_a_file_outside_the_study_is_followed_too(tmp_path, kind):
    choose(tmp_path, "v20")
    reading = f"self.v = Path({str(tmp_path)!r} + '/data/be' + 'st.txt').read_text()"
    write_policy(study := tmp_path / "study", reading, "self.v", kind)
    old = build(Study.open(study)).version.id
    before = sweep(study, {"session.slate": [1]}, 50, tmp_path / "out", workers=1)
    choose(tmp_path, "v31")
    assert not before.equals(sweep(study, {"session.slate": [1]}, 50, tmp_path / "out", workers=1))
    assert first_offered(build(Study.open(study)).version) == "v31"
    if kind == "class":
        with pytest.raises(StudyError, match="has changed since this version was made"):
            first_offered(load_version(study / "versions", old))


def test_a_pickled_model_of_a_class_beside_the_policy_loads(tmp_path):
    write_policy(
        tmp_path, "import pickle; self.m = pickle.load(open('m.pkl', 'rb'))", "self.m.best"
    )
    (tmp_path / "ranker.py").write_text("class Ranker:\n    best = 'v22'")
    (tmp_path / "m.pkl").write_bytes(b"cranker\nRanker\n)R" + pickle.STOP)
    assert first_offered(build(Study.open(tmp_path)).version) == "v22"


def test_a_version_never_holds_the_studys_private_files_and_a_log_is_no_input(tmp_path):
    log = tmp_path / "log.txt"
    log.touch()
    write_policy(
        tmp_path, f"self.names = 'secret.key', 'study.db'; open({str(log)!r}, 'a').write('x')", ""
    )
    with app_of(tmp_path) as app:
        Participant(app).start()
        first = app.extensions["live_study"].current.id
    version = build(Study.open(tmp_path), force=True).version
    assert (version.id, list(version.bundles["a"].files)) == (first, ["mine.py"])


def test_a_backup_holds_what_the_policy_reads_and_no_result_replaces_it(tmp_path, qosrec):
    write_policy(study := tmp_path / "study", *WAYS["computed"])
    choose(study, "v20")
    with app_of(study) as app:
        Participant(app).start()
    qosrec("backup", study, "--out", tmp_path / "backup.zip")
    qosrec("restore", tmp_path / "backup.zip", tmp_path / "restored")
    restored, original = (Experiment.of(Study.open(tmp_path / n)) for n in ("restored", "study"))
    assert restored.version.id == original.version.id
    assert "input" in qosrec("backup", study, "--out", study / "data" / "best.txt", fails=True)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Mine:\n  def recommend(:", "mine.py, line 2: SyntaxError"),
        ("class Mine: pass", "has no method recommend"),
        ("class Other: pass", "defines no function or class named Mine"),
        ("from analysis import mine", "analysis.py cannot be imported, since that name is taken"),
    ],
)
def test_code_that_cannot_be_loaded_is_named(tmp_path, qosrec, source, message):
    write_policy(tmp_path, "pass", "")
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "analysis.py").write_text("mine = 1")
    assert message in qosrec("serve", tmp_path, fails=True)
