"""Settings of the experiment's conditions: the arms, and how videos are delivered."""

from typing import Literal, Self

from pydantic import model_validator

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
    def stall_ratio(self) -> float:
        return self.stall_ms / 1000 / self.stall_every_s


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


PolicyName = Literal["related", "bfs", "myopic", "optimal", "qoe", "custom"]
_POLICY_KEYS: dict[str, tuple[PolicyName, ...]] = {
    "depth": ("bfs", "myopic", "optimal", "qoe"),
    "width": ("bfs", "myopic", "optimal", "qoe"),
    "floor": ("myopic", "optimal"),
    "follow": ("optimal",),
    "function": ("custom",),
    "rank_by": ("qoe",),
    "qos_model": ("qoe",),
    "true_qos": ("qoe",),
    "interest_stars": ("qoe",),
}
IMPAIRMENTS = ("stall_every_s", "stall_ms", "startup_ms", "height_px")


class ArmSettings(Section):
    policy: PolicyName = setting("related", "related, bfs, myopic, optimal, qoe or custom.")
    depth: int | None = setting(
        None, "Hops through related lists: 2 for bfs and qoe, else 1.", example=2, ge=1, le=20
    )
    width: int = setting(50, "Entries used from each related list.", ge=1, le=1000)
    floor: float = setting(
        0.8, "myopic and optimal keep this share of the best slate's relevance.", ge=0, le=1
    )
    follow: float = setting(
        0.8, "optimal plans for viewers who follow a slate with this chance.", ge=0, le=0.99
    )
    function: str | None = setting(
        None, "custom: your function, as file.py:name.", example="policy.py:recommend"
    )
    rank_by: str = setting("min", "qoe: min, qos, interest, or a QoE model file from `analyze`.")
    qos_model: str | None = setting(
        None,
        "qoe: a model from `qos train`. Without it, QoS is estimated from cache state.",
        example="qos.model",
    )
    true_qos: bool = setting(
        False, "qoe: rank by the true QoS, as an upper bound. For simulation only."
    )
    interest_stars: list[float] = setting(
        [3.0, 4.0], "qoe: expected interest at relevance 0 and at 1.", min_length=2, max_length=2
    )
    max_nudged: int | None = setting(
        None, "The most slots that may hold a video from outside the baseline.", example=2, ge=0
    )
    shuffle: bool = setting(False, "Show the slate in random order.")
    stall_every_s: float | None = setting(None, "Overrides [delivery].", example=8.0, ge=0.5)
    stall_ms: int | None = setting(None, "Overrides [delivery].", example=1000, ge=0, le=60_000)
    startup_ms: int | None = setting(None, "Overrides [delivery].", example=2000, ge=0, le=60_000)
    height_px: int | None = setting(None, "Overrides [delivery].", example=240, ge=32, le=2160)

    @model_validator(mode="after")
    def keys_suit_the_policy(self) -> Self:
        for key, policies in _POLICY_KEYS.items():
            if self.policy not in policies and getattr(self, key) != _default(key):
                raise ValueError(
                    f"{key} applies to {' or '.join(policies)}, but the policy is {self.policy}"
                )
        if self.policy == "custom" and ".py:" not in (self.function or ""):
            raise ValueError('the custom policy needs function = "file.py:name"')
        if self.true_qos and self.qos_model:
            raise ValueError("give qos_model or true_qos, not both")
        if not 1 <= self.interest_stars[0] <= self.interest_stars[1] <= 5:
            raise ValueError("interest_stars must rise, between 1 and 5")
        return self


def _default(key: str) -> object:
    return ArmSettings.model_fields[key].default
