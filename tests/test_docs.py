"""The manual names every setting and command, its links resolve, and its examples run."""

import re
import shlex
import subprocess
import sys
import tomllib

import click
import pytest

from testbed.cli.main import main
from testbed.settings.reading import sections_in
from testbed.settings.study import StudySettings
from tests.measured_networks import write_network_study
from tests.own_code import EXAMPLES
from tests.processes import ROOT
from tests.studies import write_study

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def test_every_setting_is_documented_under_its_table():
    parts = dict(
        re.findall(
            r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGES[ROOT / "docs" / "study-file.md"], re.S | re.M
        )
    )
    missing = []
    for name, field in StudySettings.model_fields.items():
        sections = sections_in(field.annotation)
        text = next(
            text
            for heading, text in parts.items()
            if (f"[{name}" if sections else "Top level") in heading
        )
        missing += [
            key
            for key in (sections[0].model_fields if sections else [name])
            if f"`{key}`" not in text
        ]
    assert missing == []


def test_every_command_is_documented():
    manual = "\n".join(PAGES.values())
    assert [words for words, _ in commands(main) if f"qosrec {' '.join(words)}" not in manual] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_study_files_and_command_lines_are_valid(path):
    text, known = PAGES[path], dict(commands(main))
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (path.parent / target).exists(), target
    for example in blocks(text, "toml"):
        StudySettings.model_validate(tomllib.loads(example))
    for line in re.findall(
        r"^qosrec (.*)", "".join(blocks(text, "(?:sh|console)")).replace("\\\n", ""), re.M
    ):
        words = shlex.split(line, comments=True)
        command = known.get(tuple(words[:1])) or known[tuple(words[:2])]
        options = {
            name for option in command.params for name in (*option.opts, *option.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= options, line


@pytest.mark.parametrize(
    "name",
    ["python.md", "extending.md", "networks.md", "related-lists.md", "streaming.md", "quality.md"],
)
def test_python_examples_run(name, tmp_path, monkeypatch, qosrec):
    monkeypatch.chdir(tmp_path)
    write_network_study(
        tmp_path / "study", arms={"related": {}, "bfs": {"policy": "bfs"}}, cache={"size": 10}
    )
    qosrec("simulate", "study", "--sessions", 40, "--out", "dataset")
    examples, names = blocks(PAGES[ROOT / "docs" / name], "python"), {"__name__": "__main__"}
    for example in examples:
        exec(example, names)
    assert examples


def test_the_manual_shows_the_loop_and_the_examples_as_they_are():
    [loop] = blocks(PAGES[ROOT / "docs" / "architecture.md"], "python")
    assert loop in (ROOT / "testbed" / "simulation" / "loop.py").read_text()
    shown = blocks(PAGES[ROOT / "docs" / "extending.md"], "python")
    for example in EXAMPLES.glob("*.py"):
        assert any(example.read_text().endswith(block) for block in shown), example.name


USES_A_NEW_POLICY = """
import recommender.policies
recommender.policies.__path__.insert(0, "added")

from testbed import Experiment, Study
from tests.studies import Participant, app_of

for changes in ({}, {"cache": {"rule": "lru", "size": 8}}):
    arms = Experiment.of(Study.open(".", changes)).run(300).arms
    print(arms["new"].results["hit_ratio"].value > arms["weak"].results["hit_ratio"].value + 0.05)
with app_of(".") as app:
    print(app.extensions["live_study"].current.recommender("new", "GR").slate(0)[0].video)
    print(bool(Participant(app).start().finish().code))
"""


def test_a_built_in_policy_takes_one_module_and_one_line(tmp_path):
    page = PAGES[ROOT / "docs" / "extending.md"]
    [line], module = blocks(page, "text"), blocks(page, "python")[-1]
    arms = {"new": {"policy": "boost", "factor": 4.0}, "weak": {"policy": "boost", "factor": 1.0}}
    (added := write_study(tmp_path, arms=arms) / "added").mkdir()
    (added / "boost.py").write_text(module)
    listed = (ROOT / "recommender" / "policies" / "built_in.py").read_text()
    (added / "built_in.py").write_text(listed.replace("_PLACES = {\n", f"_PLACES = {{\n{line}"))
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r}){USES_A_NEW_POLICY}"
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.split() == ["True", "True", "2", "True"]
