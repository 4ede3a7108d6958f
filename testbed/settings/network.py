"""Settings of the emulated links, and of the player that streams over them."""

import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from recommender.streaming.player import DEFAULT_LADDER, DEFAULT_RULE, RULES, Player
from testbed.settings.section import CODE_REFERENCE, ColumnMap, Section, setting


def _is_a_rule(name: str) -> str:
    if name not in RULES and not re.match(CODE_REFERENCE, name):
        raise ValueError(f"{name[:80]!r} should be {', '.join(RULES)}, or your own as file.py:name")
    return name


Rule = Annotated[str, AfterValidator(_is_a_rule)]


class NetworkSettings(Section):
    access: str | None = setting(
        None,
        "The viewer's own link, which every video crosses: a throughput trace or a folder of them.",
        example="access-traces",
    )
    table: str | None = setting(
        None,
        "The path to the origin, as QoS measurements: a WS-DREAM folder or your own table.",
        example="wsdream",
    )
    traces: str | None = setting(
        None, "The path to the origin, as a trace or a folder of them.", example="traces"
    )
    columns: ColumnMap = setting(
        None,
        "Your own header, or its position from 1, for any column of `access`, `table` or "
        "`traces`. The name states the unit.",
        example={"time_s": 1, "mbps": 2},
    )
    scale: float = setting(1.0, "Every throughput to the origin is multiplied by this.", gt=0)
    access_scale: float = setting(1.0, "Every throughput of `access` is multiplied by this.", gt=0)
    abr: Rule = setting(
        DEFAULT_RULE,
        f"The rule that picks each rung: {', '.join(RULES)}, or your own as file.py:name.",
    )
    ladder: list[list[int | float]] | None = setting(
        None,
        "The rungs, each as [height_px, kbps]. By default those of `sizes`, or else these.",
        example=list(map(list, DEFAULT_LADDER)),
    )
    sizes: str | None = setting(
        None, "A table of real segment sizes: segment, kbps, bytes.", example="sizes.csv"
    )
    sizes_columns: ColumnMap = setting(
        None, "Your own header, or its position, for any column of `sizes`.", example={"bytes": 3}
    )
    bitrate_kbps: float | None = setting(
        None, "Stream at this one bitrate, and do not adapt.", example=2500.0, gt=0
    )
    first_kbps: float = setting(750.0, "The first segment has the highest rung up to this.", ge=0)
    segment_s: float = setting(4.0, "Content in each request.", ge=0.5, le=30)
    buffer_s: float = setting(30.0, "The most content that the player holds.", ge=1)
    max_stall_s: float = setting(10.0, "No stall or start-up delay is longer.", ge=0.1, le=60)
    request_ms: float = setting(0.0, "Added to the time of each fetch.", ge=0, le=10_000)
    files: list[str] = setting(
        [], "Files or folders that your own rule reads and does not name.", max_length=100
    )
    time_limit_s: float = setting(
        1.0, "On the live site, bola plans a video if your own rule takes longer.", ge=0.01, le=30
    )

    @model_validator(mode="after")
    def keys_agree(self) -> Self:
        if self.table and self.traces:
            raise ValueError("give either table or traces")
        if not (self.table or self.traces or self.access):
            raise ValueError("give access, or the path to the origin as either table or traces")
        if self.scale != 1 and not (self.table or self.traces):
            raise ValueError("scale applies to table or traces; for access it is access_scale")
        if self.access_scale != 1 and not self.access:
            raise ValueError("access_scale needs access")
        if self.bitrate_kbps and self.ladder:
            raise ValueError("bitrate_kbps fixes one rung, so leave out ladder")
        self.player(DEFAULT_LADDER if self.ladder is None else self.ladder)
        return self

    def player(self, ladder: Sequence[Sequence[float]], rule: str = DEFAULT_RULE) -> Player:
        """For a researcher's own rule it is the one that stands in if that fails."""
        given = self.model_dump(include={field.name for field in fields(Player)})
        given.update(abr=rule if rule in RULES else DEFAULT_RULE, ladder=ladder)
        return Player(**given)
