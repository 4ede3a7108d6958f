"""A study too large to tabulate is refused before any policy runs."""

from testbed.study.building import build
from testbed.study.folder import Study
from tests.studies import set_settings

NEVER_ASKED = "def pick(video, context):\n    raise SystemError('tabulation began')\n"
FIRST_ARM = {"first": {"policy": "custom", "function": "policy.py:pick"}}


def write_regions(folder, videos=30, **settings):
    rows = (f"v{n},r{n % 70}" for n in range(70 * videos))
    (folder / "videos.csv").write_text("\n".join(["id,region", *rows]))
    (folder / "policy.py").write_text(NEVER_ASKED)
    set_settings(folder, **settings)
    return folder


def test_many_regions_with_long_sessions_are_refused_at_once(tmp_path, qosrec):
    arms = FIRST_ARM | {name: {"policy": name} for name in ("bfs", "myopic", "qoe")}
    write_regions(tmp_path, 70, arms=arms, session={"views": 1000})
    said = qosrec("catalog", "build", tmp_path, fails=True)
    assert "the limit of 300,000,000" in said
    assert "lower session.views" in said


def test_a_region_holds_candidates_for_its_own_videos_only(tmp_path):
    arms = {name: {"policy": name} for name in ("related", "bfs", "myopic", "qoe")}
    version = build(Study.open(write_regions(tmp_path, arms=arms, session={"views": 1000}))).version
    assert {len(table.after) for tables in version.tables for table in tables.values()} == {30}
    [file] = (tmp_path / "versions").iterdir()
    assert file.stat().st_size < 10_000_000
    assert all(len(version.recommender(arm, "r3").slate(0)) == 5 for arm in arms)


def test_many_regions_with_usual_sessions_are_built(tmp_path, qosrec):
    assert "2,100 videos" in qosrec("catalog", "build", write_regions(tmp_path))


def test_a_search_that_would_read_the_whole_catalog_is_refused_at_once(tmp_path, qosrec):
    (tmp_path / "policy.py").write_text(NEVER_ASKED)
    arms = FIRST_ARM | {"deep": {"policy": "bfs", "depth": 4}}
    set_settings(tmp_path, catalog={"generate": 10_000}, arms=arms)
    said = qosrec("catalog", "build", tmp_path, fails=True)
    assert "arms.deep: at depth 4 and width 50" in said


def test_a_deep_but_narrow_search_is_allowed(tmp_path, qosrec):
    arms = {"deep": {"policy": "bfs", "depth": 4, "width": 5}}
    set_settings(tmp_path, catalog={"generate": 10_000}, arms=arms)
    assert "10,000 videos" in qosrec("catalog", "build", tmp_path)
