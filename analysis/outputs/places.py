"""Places that no result may take, whatever they hold now."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from analysis.errors import Occupied
from analysis.outputs.kinds import Kind, head_of, read_receipt, receipt_name

STUDY_FILE = "study.toml"
# What a study keeps in its folder. All but its versions must stay out of git.
PRIVATE_IN_A_STUDY = (
    "built/",
    "youtube/",
    "secret.key",
    "dashboard.password",
    "study.db*",
    "database.started",
)
_KEPT_BY_A_STUDY = (STUDY_FILE, "versions/", "addresses.json", *PRIVATE_IN_A_STUDY)
# Folders of results that may have no receipt: a file in each, and how that file starts.
_SIGNS = {
    "a dataset": ("datapackage.json", rb'\{\s*"name": "qosrec-dataset"'),
    "a simulation": ("summary.json", rb'\{\s*"format": \d+,\s*"source": "simulated"'),
    "a report": ("results.json", rb'\{\s*"format_version": \d+,\s*"qosrec"'),
    "a reproduction": ("reproduction.md", rb"# Reproducing the paper"),
    "a sweep": ("sweep.csv", rb".*,arm,sessions,views,"),
    "an evaluation": ("protocol.txt", rb"Protocol: [\d,]+ measured cells"),
}


def refuse_a_studys_file(out: Path) -> None:
    for path in (out, *out.parents):
        kept = any(fnmatchcase(path.name.lower(), name.rstrip("/")) for name in _KEPT_BY_A_STUDY)
        if kept and (path.parent / STUDY_FILE).is_file():
            raise Occupied(path, "belongs to the study in that folder", movable=False)


def refuse_an_input(path: Path, inputs: Iterable[Path | None]) -> None:
    if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise Occupied(path, "is an input of this command", movable=False)


def refuse_to_join_another(folder: Path, kind: Kind) -> None:
    """Two results in one folder would be taken for one, though they were made at other times."""
    found = [
        name for name, (file, sign) in _SIGNS.items() if re.match(sign, head_of(folder / file))
    ]
    if receipt := read_receipt(folder / receipt_name()):
        found.append(str(receipt.kind))
    if found:
        raise Occupied(folder, f"holds {found[-1]}, and {kind.name} needs its own folder")


def may_reach_git(folder: Path) -> bool:
    """Whether a folder lies in a repository, or in a study, which often becomes one."""
    places = (folder, *folder.parents)
    return any((place / name).exists() for place in places for name in (".git", STUDY_FILE))
