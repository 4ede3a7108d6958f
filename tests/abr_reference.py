"""The setting of Pensieve's published logs: 142 HSDPA traces and one video's real sizes."""

import numpy as np
import polars as pl

from recommender import Player, stream

PAYLOAD, STALL_PENALTY = 0.95, 4.3


def streamed(folder, rule):
    """The same columns as logs.csv. A line's rate holds for the time up to that line."""
    sizes = pl.read_csv(folder / "envivio.csv").sort("segment", "kbps")["bytes"].to_numpy()
    player = Player(abr=rule, buffer_s=64, max_stall_s=np.inf, request_ms=80)
    parts = []
    for file in sorted((folder / "traces").iterdir()):
        time_s, mbps = np.loadtxt(file).T
        trace = np.c_[np.diff(time_s), 1000 * PAYLOAD * mbps[1:]]
        played = stream(192, trace, player=player, sizes=sizes.reshape(48, 6))
        columns = {"segment": range(1, 49), "kbps": played.kbps, "wait_s": played.wait_s}
        parts.append(pl.DataFrame({"trace": file.name} | columns))
    return pl.concat(parts)


def published(folder, rule):
    return pl.read_csv(folder / "logs.csv").filter(rule=rule).sort("trace", "segment")


def score(log):
    """Mbit/s, less 4.3 for each second stalled, less the change in Mbit/s; after segment 1."""
    mbps = pl.col("kbps") / 1000
    each = mbps - STALL_PENALTY * pl.col("wait_s") - mbps.diff().abs()
    return log.select(each.filter(pl.col("segment") > 1).mean()).item()
