"""Streams one video over given links, with no study."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from recommender.errors import RecommenderError
from recommender.quality.model import DEVICES
from recommender.quality.star_map import Judge
from recommender.streaming.links import NO_LINK, NO_LINKS, Links
from recommender.streaming.plans import PlaybackPlan
from recommender.streaming.player import Player
from recommender.streaming.streamer import Streamer, new_requests

MAX_SEGMENTS = 1_000_000


@dataclass(frozen=True)
class Streamed:
    """`kbps` and `wait_s` go by segment. The plan leaves out waits under 50 ms."""

    kbps: list[float]
    wait_s: list[float]
    plan: PlaybackPlan


def stream(
    duration_s: float,
    access: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    *,
    player: Player = Player(),  # noqa: B008 (immutable)
    sizes: ArrayLike | None = None,
    device: str = "desktop",
) -> Streamed:
    """Each link is a throughput in kbps, or a trace that repeats: rows of (length_s, kbps).

    `sizes` has a row of bytes for each segment, with a column for each rung, and repeats too.
    """
    if not 0 < duration_s <= MAX_SEGMENTS * player.segment_s:
        raise RecommenderError(f"A video must last 1 to {MAX_SEGMENTS:,} segments.")
    if device not in DEVICES:
        raise RecommenderError(f"device is {', '.join(DEVICES)}, not {device!r}.")
    sizes_kbps = None if sizes is None else _sizes_kbps(np.array(sizes, float, ndmin=2), player)
    request = new_requests(1, duration_s, 1 if sizes_kbps is None else len(sizes_kbps))
    request["access"], request["origin"] = (NO_LINK * (link is None) for link in (access, origin))
    streamer = Streamer(player, Judge(device=device), sizes_kbps=sizes_kbps)
    plan, log = streamer.plan(request, _link(access, "access"), _link(origin, "origin"))
    return Streamed(
        np.take(player.bitrates_kbps, log["rung"]).tolist(), log["wait_s"].tolist(), plan
    )


def _sizes_kbps(sizes: np.ndarray, player: Player) -> np.ndarray:
    rungs = len(player.bitrates_kbps)
    if sizes.shape[1:] != (rungs,) or not np.all((sizes > 0) & (sizes < math.inf)):
        raise RecommenderError(f"sizes needs rows of {rungs} sizes in bytes, all above 0.")
    return sizes * 8 / 1000 / player.segment_s


def _link(given: ArrayLike | None, name: str) -> Links:
    if given is None:
        return NO_LINKS
    trace = np.array(given, float)
    trace = trace if trace.ndim else np.array([[1, trace]])
    is_sound = trace.shape[1:] == (2,) and np.all((trace >= 0) & (trace < math.inf))
    if not (is_sound and trace[:, 0].sum() >= 0.1 and trace.prod(axis=1).sum() >= 0.1):
        raise RecommenderError(
            f"{name} must be a throughput in kbps, or rows of (length_s, kbps) that last 0.1 s or "
            "more. It must carry something."
        )
    return Links(np.array([0, len(trace)]), trace[:, 0].cumsum(), trace[:, 1].copy(), np.zeros(1))
