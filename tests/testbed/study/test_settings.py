import re
import tomllib

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from testbed.errors import StudyError
from testbed.settings.reading import read_settings, sections_in
from testbed.settings.study import StudySettings


def read(folder, text, changes=None, encoding="utf-8"):
    (folder / "study.toml").write_text(text, encoding=encoding)
    return read_settings(folder, changes)


def test_the_defaults_are_the_papers(tmp_path):
    settings = read(tmp_path, "")
    session, delivery = settings.session, settings.delivery
    assert (session.views, session.slate, session.first_choices) == (5, 5, 20)
    assert (delivery.stall_every_s, delivery.stall_ms) == (8, 1000)
    assert [arm.policy for arm in settings.arms.values()] == ["related", "bfs"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[session]\nveiws = 3", "session.veiws is not a setting. Did you mean views?"),
        ("[session]\nviews = 0", "session.views is '0', but should be greater than or equal to 1"),
        ("[session]\nviews = '5'", "session.views is '5', but should be a valid integer"),
        ("[arms.a]\npolicy = 'dfs'", "arms.a.policy is 'dfs'"),
        ("[arms.a]\ndepht = 2", "arms.a.depht is not a setting. Did you mean depth?"),
        ("[arms.a]\nfloor = 0.5", "arms.a: floor applies to myopic or optimal"),
        ("[arms.a]\npolicy = 'qoe'\nqos_model = 'm'", "need network.table"),
        ("[network]\ntraces = 't'\n[delivery]\nstall_ms = 5", "[network] decides the stalls"),
        ("[wording]\nstrat = 'Go'", "Did you mean start?"),
        ("[catalog]\nvideos = 3", "catalog.videos is '3'"),
        ("[[questions]]\nid = 'a'", "questions.1.text is missing"),
        ("[[questions]]\nid = 'a'\ntext = 'A?'\ncorrect = 'x'", "not one of the options"),
        ("title = {en = 'A'}\n[translations.el]", "title: give a text for each of en, el"),
        ("session = 5", "session is '5', but should be a table"),
        ("format = 2", "newer qosrec"),
        ("title = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(StudyError, match=re.escape(message)):
        read(tmp_path, text)


def test_a_mistyped_database_address_is_not_echoed(tmp_path):
    with pytest.raises(StudyError) as refusal:
        read(tmp_path, "[server]\ndatabase = 'mysql://me:hunter2@localhost/x'")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_editors_encoding_is_read(tmp_path, encoding):
    assert read(tmp_path, 'title = "Μελέτη"\r\n', encoding=encoding).title == "Μελέτη"


def test_changing_one_default_arm_keeps_the_other(tmp_path):
    arms = read(tmp_path, "", {"arms.bfs.depth": 3}).arms
    assert (list(arms), arms["bfs"].policy, arms["bfs"].depth) == (["related", "bfs"], "bfs", 3)
    with pytest.raises(StudyError, match="arms are related, bfs"):
        read(tmp_path, "", {"arms.bsf.depth": 3})


def test_a_new_study_file_shows_every_setting_and_changes_none(tmp_path, qosrec):
    qosrec("init", tmp_path)
    assert read_settings(tmp_path).model_dump(exclude={"seed"}) == StudySettings().model_dump(
        exclude={"seed"}
    )
    shown = tomllib.loads(
        re.sub(r"(?m)^# (?=\w+ = |\[)", "", (tmp_path / "study.toml").read_text())
    )
    shown |= {"arms": shown["arms"]["bfs"], "questions": shown["questions"][0]}
    for name, field in StudySettings.model_fields.items():
        assert name in shown
        for section in sections_in(field.annotation) if name != "translations" else ():
            assert set(shown[name]) == set(section.model_fields)
    assert "exists already" in qosrec("init", tmp_path, fails=True)


_NAMES = sorted(
    {
        key
        for field in StudySettings.model_fields.values()
        for section in (StudySettings, *sections_in(field.annotation))
        for key in section.model_fields
        if section.__name__ != "Wording"
    }
)
_VALUES = st.recursive(
    st.booleans() | st.integers(-2, 60) | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_NAMES), inner, max_size=2)
    ),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from(list(StudySettings.model_fields)), _VALUES, max_size=2))
def test_any_study_file_is_either_refused_clearly_or_survives_a_snapshot(tmp_path, content):
    try:
        settings = read(tmp_path, tomli_w.dumps(content))
    except StudyError as error:
        outcome = any(name in str(error) for name in content)
    else:
        outcome = (
            StudySettings.model_validate(settings.snapshot()).snapshot() == settings.snapshot()
        )
    assert outcome
