"""Settings of how videos are delivered."""

from typing import Self

from pydantic import model_validator

from recommender.delivery.fixed import Beat
from testbed.settings.section import ColumnMap, Section, setting


class DeliverySettings(Section):
    stall_every_s: float = setting(
        8.0, "An uncached video stalls after this much content, again and again.", ge=0.5
    )
    stall_ms: int = setting(1000, "Length of each stall; 0 for none.", ge=0, le=60_000)
    startup_ms: int = setting(0, "Start-up delay of an uncached video.", ge=0, le=60_000)
    height_px: int | None = setting(
        None,
        "Show uncached videos at this lower resolution. For your own files only.",
        example=240,
        ge=32,
        le=2160,
    )
    stars_from: str | None = setting(
        None,
        "A viewer model from `calibrate`, whose curve the qoe policy uses to turn stalls into "
        "stars. By default the curve through the paper's two points.",
        example="viewers.json",
    )

    @property
    def beat(self) -> Beat:
        return Beat(self.stall_every_s, self.stall_ms, self.startup_ms)


class NetworkSettings(Section):
    table: str | None = setting(
        None,
        "QoS measurements: a WS-DREAM folder or your own table. Each user in it is a network.",
        example="wsdream",
    )
    traces: str | None = setting(
        None, "A throughput trace or a folder of them. Each is a network.", example="traces"
    )
    columns: ColumnMap = setting(
        None,
        "Your own header, or its position from 1, for any column of `table` or `traces`. "
        "The name states the unit.",
        example={"time_s": 1, "mbps": 2},
    )
    scale: float = setting(1.0, "Every throughput is multiplied by this.", gt=0)
    bitrate_kbps: float = setting(2500.0, "Bitrate of the emulated stream.", gt=0)
    segment_s: float = setting(4.0, "Content in each request.", ge=0.5, le=30)
    buffer_s: float = setting(30.0, "The most content that the player holds.", ge=1)
    max_stall_s: float = setting(10.0, "No stall or start-up delay is longer.", ge=0.1, le=60)

    @model_validator(mode="after")
    def one_source(self) -> Self:
        if bool(self.table) == bool(self.traces):
            raise ValueError("give either table or traces")
        if self.buffer_s < self.segment_s:
            raise ValueError("buffer_s must be at least segment_s")
        return self
