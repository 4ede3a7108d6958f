"""The sessions that stand for each arm, in every figure, table and finding that sets arms apart.

People were randomised between two arms only in the versions of the study that had both. If an arm
was added later, the reference arm therefore appears twice: whole, and beside the new arm.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from analysis.dataset.manifest import About
from analysis.errors import DataError

_USUAL_REFERENCES = ("control", "baseline", "related")
_VERSION = pl.col("version").fill_null("")


@dataclass(frozen=True)
class Group:
    """An arm's sessions in some versions. `against` names the group that it is compared with."""

    arm: str
    versions: tuple[str, ...]
    sessions: int
    whole_arm: bool
    against: str | None = None

    @property
    def members(self) -> pl.Expr:
        return (pl.col("arm") == self.arm) & _VERSION.is_in(self.versions)


def reference_arm(about: About, arms: Sequence[str], chosen: str | None) -> str | None:
    """The chosen arm, else the first that does not nudge, else one named as a control."""
    if chosen is not None and chosen not in arms:
        raise DataError(f"No session is in an arm named {chosen}: {', '.join(arms)}.")
    plain = [
        name
        for version in about.versions.values()
        for name, settings in version.get("arms", {}).items()
        if settings.get("policy") == "related" and name in arms
    ]
    named = [arm for arm in arms if arm.lower() in _USUAL_REFERENCES]
    return chosen or next(iter([*plain, *named, *arms]), None)


def arm_groups(
    sessions: pl.DataFrame, arms: Sequence[str], reference: str | None
) -> dict[str, Group]:
    """By name, which is the arm's own wherever one group stands for it."""
    if reference is None:
        return {}
    sizes: dict[str, dict[str, int]] = {arm: {} for arm in arms}
    counts = sessions.drop_nulls("arm").group_by("arm", _VERSION).len().sort("version")
    for arm, version, count in counts.rows():
        sizes[arm][version] = count

    def group(arm: str, versions: tuple[str, ...], against: str | None = None) -> Group:
        versions = versions or tuple(sizes[arm])
        count = sum(sizes[arm][version] for version in versions)
        return Group(arm, versions, count, len(versions) == len(sizes[arm]), against)

    shared = {arm: tuple(v for v in sizes[arm] if v in sizes[reference]) for arm in arms}
    beside: dict[tuple[str, ...], list[str]] = {}
    for arm in arms:
        if arm != reference and shared[arm]:
            beside.setdefault(shared[arm], []).append(arm)
    names = {
        versions: reference
        if len(beside) == 1 or versions == shared[reference]
        else f"{reference} beside {', '.join(others)}"
        for versions, others in beside.items()
    }
    groups: dict[str, Group] = {}
    for arm in arms:
        if arm == reference and names:
            groups |= {name: group(arm, versions) for versions, name in names.items()}
        else:
            groups[arm] = group(arm, shared[arm], names.get(shared[arm]))
    return groups
