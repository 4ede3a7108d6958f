"""Writes a commented study.toml from the settings' own declarations."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

from testbed.settings.reading import sections_in
from testbed.settings.section import Section
from testbed.settings.study import StudySettings

HEADER = """\
# A qosrec study. A line that starts with # shows a default, or an example where there is none.
# Remove the # to change it. Paths are relative to this file.
"""
_TABLE_NOTES = {
    "youtube": "Build the catalog from YouTube's charts. Needs YOUTUBE_API_KEY.",
    "network": "Stream adaptively over emulated links, in place of the fixed stalls.",
    "questions": "Repeat this table for each question.",
    "wording": "Plain text. A blank line starts a paragraph.",
    "translations": "Any key of [wording], in another language.",
}
_OPTIONAL_HEADINGS = {
    "youtube": "[youtube]",
    "network": "[network]",
    "questions": "[[questions]]",
    "translations": "[translations.fr]",
}


def commented_study_file(values: Mapping[str, Any]) -> str:
    """`values` are written out, and every other setting appears as a comment."""
    lines = [HEADER, *_settings(StudySettings, values)]
    for name, field in StudySettings.model_fields.items():
        for section in sections_in(field.annotation):
            lines += ["", *_comment(_TABLE_NOTES.get(name, ""))]
            if name == "arms":
                lines += _arms(section, values["arms"])
            elif name == "translations":
                lines += [f"# {_OPTIONAL_HEADINGS[name]}", '# start = "Commencer"']
            elif name in _OPTIONAL_HEADINGS and name not in values:
                lines += [f"# {_OPTIONAL_HEADINGS[name]}", *_settings(section, {})]
            else:
                lines += [f"[{name}]", *_settings(section, values.get(name, {}))]
    return "\n".join(lines) + "\n"


def _arms(section: type[Section], arms: Mapping[str, Mapping[str, Any]]) -> list[str]:
    *others, (last, values) = arms.items()
    lines = ["# Each participant is randomised to one arm."]
    lines += [tomli_w.dumps({"arms": {name: arm}}) for name, arm in others]
    return [*lines, f"[arms.{last}]", *_settings(section, values)]


def _settings(section: type[Section], values: Mapping[str, Any]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if sections_in(field.annotation):
            continue
        if field.description:
            yield from ["", *_comment(field.description)]
        shown = values.get(name, field.examples[0] if field.examples else field.default)
        line = f"{name} = {_inline(shown)}"
        yield line if name in values else f"# {line}"


def _inline(value: Any) -> str:
    """A value as TOML, on one line."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_inline(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").strip()


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="## ", subsequent_indent="## ")
