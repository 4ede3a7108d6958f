"""datapackage.json: where a dataset came from, its codebook, row counts and checksums."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, get_args

from analysis.dataset.schema import FORMAT_VERSION, STAR_COLUMNS, TABLES, Column
from analysis.errors import DataError
from analysis.tables import read_text

MANIFEST = "datapackage.json"
FileFormat = Literal["csv", "parquet", "xlsx"]
Source = Literal["live", "simulated", "imported"]
FILE_FORMATS: tuple[FileFormat, ...] = get_args(FileFormat)
_OUTSIDE = re.compile(r"([A-Za-z]:|\.\.|~)?[/\\]")
# Settings that participants read, which may start with a slash and yet name no file.
_TEXTS = ("title", "wording", "translations", "questions")


@dataclass(frozen=True)
class About:
    """Where a dataset came from.

    `versions` maps each study version to its settings. `assumptions` are sentences that any
    report on the data must show.
    """

    title: str
    source: Source
    seed: int | None = None
    versions: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Resource:
    """One table's file as it was written."""

    table: str
    file_format: FileFormat
    rows: int
    size: int
    sha256: str

    @property
    def file_name(self) -> str:
        return f"{self.table}.{self.file_format}"


@dataclass(frozen=True)
class Manifest:
    about: About
    resources: dict[str, Resource]

    def to_json(self, columns: dict[str, list[Column]]) -> str:
        about = asdict(self.about)
        about |= without_local_paths({name: about[name] for name in ("versions", "notes")})
        package = {
            "name": "qosrec-dataset",
            "profile": "data-package",
            "title": about.pop("title"),
            "qosrec": {"format_version": FORMAT_VERSION, **about},
            "resources": [_describe(item, columns[name]) for name, item in self.resources.items()],
        }
        return json.dumps(package, indent=2, ensure_ascii=False) + "\n"


def without_local_paths(value: Any) -> Any:
    """A path that leaves the study's folder names its owner's folders, so only its end is kept."""
    if isinstance(value, dict):
        return {k: v if k in _TEXTS else without_local_paths(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [without_local_paths(item) for item in value]
    return (
        PureWindowsPath(value).name if isinstance(value, str) and _OUTSIDE.match(value) else value
    )


def _describe(resource: Resource, columns: list[Column]) -> dict[str, Any]:
    fields = []
    for column in columns:
        entry: dict[str, Any] = {
            "name": column.name,
            "type": column.type,
            "description": column.description,
        }
        if column.name in STAR_COLUMNS:
            entry["constraints"] = {"minimum": 1, "maximum": 5}
        fields.append(entry)
    return {
        "name": resource.table,
        "description": TABLES[resource.table].description,
        "path": resource.file_name,
        "format": resource.file_format,
        "rows": resource.rows,
        "bytes": resource.size,
        "hash": f"sha256:{resource.sha256}",
        "schema": {"fields": fields, "missingValues": [""]},
    }


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest that qosrec wrote in this folder, or None if it wrote none."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        package = json.loads(read_text(path))
        if "qosrec" not in package:
            return None
        own = dict(package["qosrec"])
        version = own.pop("format_version")
        manifest = None if version > FORMAT_VERSION else _parse(package, own)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Export the dataset again.") from error
    if manifest is None:
        raise DataError(
            f"{folder} is in dataset format {version}, and this qosrec reads up to "
            f"{FORMAT_VERSION}. Upgrade qosrec."
        )
    return manifest


def _parse(package: dict[str, Any], own: dict[str, Any]) -> Manifest:
    resources = {
        item["name"]: Resource(
            item["name"],
            item["format"],
            int(item["rows"]),
            int(item["bytes"]),
            item["hash"].removeprefix("sha256:"),
        )
        for item in package["resources"]
        if item["name"] in TABLES and item["format"] in FILE_FORMATS
    }
    return Manifest(About(title=package["title"], **own), resources)
