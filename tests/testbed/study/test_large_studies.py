"""A study too large to tabulate is refused before any policy runs."""

from tests.studies import set_settings

NEVER_ASKED = "def pick(video, context):\n    raise SystemError('tabulation began')\n"
FIRST_ARM = {"first": {"policy": "custom", "function": "policy.py:pick"}}


def write_regions(folder, **settings):
    rows = (f"v{n},r{n % 70}" for n in range(70 * 30))
    (folder / "videos.csv").write_text("\n".join(["id,region", *rows]))
    (folder / "policy.py").write_text(NEVER_ASKED)
    set_settings(folder, **settings)
    return folder


def test_many_regions_with_long_sessions_are_refused_at_once(tmp_path, qosrec):
    arms = FIRST_ARM | {name: {"policy": name} for name in ("bfs", "myopic", "qoe")}
    write_regions(tmp_path, arms=arms, session={"views": 1000})
    said = qosrec("catalog", "build", tmp_path, fails=True)
    assert "the limit is 300,000,000" in said
    assert "lower session.views" in said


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
