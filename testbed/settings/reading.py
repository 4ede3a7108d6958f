"""Reads study.toml, and names whatever is wrong with it."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from analysis.tables import read_text
from testbed.errors import StudyError
from testbed.settings.delivery import SCRIPT_KEYS
from testbed.settings.section import Section
from testbed.settings.study import StudySettings

FILE_NAME = "study.toml"
MAX_BYTES = 1_000_000


def read_settings(folder: Path, changes: Mapping[str, Any] | None = None) -> StudySettings:
    """`changes` replaces settings by their dotted names, such as cache.size."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise StudyError(f"{folder} has no {FILE_NAME}. Make a study with: qosrec init {folder}")
    if path.stat().st_size > MAX_BYTES:
        raise StudyError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
    try:
        content = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise StudyError(f"{path} is not valid TOML: {error}") from error
    settings = _validate(content, path)
    if not changes:
        return settings
    content = settings.model_dump(exclude_unset=True)
    content["arms"] = {n: arm.model_dump(exclude_unset=True) for n, arm in settings.arms.items()}
    for name, value in changes.items():
        _change(content, name, value)
    return _validate(content, path)


def _change(content: dict[str, Any], name: str, value: Any) -> None:
    *tables, key = name.split(".")
    if tables[:1] == ["arms"] and tables[1:] and tables[1] not in content["arms"]:
        raise StudyError(f"{name}: the study's arms are {', '.join(content['arms'])}.")
    for table in tables:
        content = content.setdefault(table, {})
        if not isinstance(content, dict):
            raise StudyError(f"{name}: {table} is not a table of settings.")
    content[key] = value


def _validate(content: dict[str, Any], path: Path) -> StudySettings:
    try:
        return StudySettings.model_validate(content)
    except ValidationError as error:
        # A value that fits no member of a union is reported once for each; the first will do.
        problems: dict[tuple[str | int, ...], str] = {}
        for detail in error.errors():
            place, section = _locate(detail["loc"])
            problems.setdefault(place, _explain(place, section, detail))
        raise StudyError(f"{path}: " + "\n  ".join(list(problems.values())[:20])) from error


def sections_in(annotation: Any) -> list[type[Section]]:
    """The table of settings that a field holds, however it is wrapped; or none."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for part in get_args(annotation) for section in sections_in(part)]


def _locate(location: tuple[str | int, ...]) -> tuple[tuple[str | int, ...], type[Section]]:
    """The setting that an error is about, and the table that holds it."""
    section: type[Section] = StudySettings
    for depth, key in enumerate(location):
        if isinstance(key, str) and key in section.model_fields:
            inner = sections_in(section.model_fields[key].annotation)
            if not inner:
                # A list of inline tables goes on with an entry's number, and its key.
                kinds = [type(part) for part in location[depth + 1 :]]
                is_inner = key in SCRIPT_KEYS and kinds == [int, str]
                return (location if is_inner else location[: depth + 1]), section
            section = inner[0]
    return location, section


def _explain(place: tuple[str | int, ...], section: type[Section], detail: ErrorDetails) -> str:
    name = ".".join(str(key + 1 if isinstance(key, int) else key) for key in place)
    if detail["type"] == "extra_forbidden":
        known = SCRIPT_KEYS.get(str(place[-3:][0]), section.model_fields)
        near = difflib.get_close_matches(str(place[-1]).lower(), known, 1)
        return f"{name} is not a setting." + (f" Did you mean {near[0]}?" if near else "")
    if detail["type"] == "missing":
        return f"{name} is missing."
    if detail["type"] == "value_error":
        return f"{name}{': ' if name else ''}{detail['ctx']['error']}."
    problem = "Input should be a table" if detail["type"] == "model_type" else detail["msg"]
    problem = problem.removeprefix("Input ").removeprefix("String ")
    if place[-1:] == ("database",):
        return f"{name} should start with postgresql://"
    return f"{name} is {str(detail['input'])[:80]!r}, but {problem[0].lower()}{problem[1:]}."
