"""Brings the content of a version's file from an earlier format to the current one."""

from typing import Any

import numpy as np

from recommender.catalog.graph import empty_graph
from recommender.delivery.emulated import nominal_sizes
from recommender.policies.least_misses import Shares
from recommender.policies.qoe import RULES
from recommender.qoe_model import QoeModel
from recommender.quality.model import default_model
from recommender.streaming.links import NO_LINKS
from recommender.streaming.player import DEFAULT_LADDER, Player
from testbed.sources.viewer_model import star_map_of_curve
from testbed.study.versions.version import SPARE_FOR_FAILURES


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """In place, and in memory only."""
    if header["format"] == 1:
        _from_format_1(header, arrays)
    if header["format"] <= 2:
        _from_format_2(header, arrays)
    _from_format_3(header, arrays)


def _from_format_1(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """It tops up every list alike: trending videos, then others in catalog order."""
    videos, session = len(header["ids"]), header["settings"]["session"]
    watched = session["views"] - 1 if session["exclude_watched"] else 0
    length = session["slate"] + SPARE_FOR_FAILURES + watched + 1
    header["clips"] = {}
    for index in range(len(header["markets"])):
        trending = arrays[f"trending/{index}"]
        others = np.setdiff1d(np.arange(min(videos, length + len(trending))), trending)
        arrays[f"reserve/{index}"] = np.r_[trending, others][:length].astype(np.int32)
        arrays[f"own/{index}"] = np.ones(videos, bool)
        arrays |= {f"fill/{index}/{n}": array for n, array in empty_graph(videos)._asdict().items()}


def _from_format_2(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """It has a row for every video, shares for a lottery, and weights for a QoE model."""
    header["regionals"], arrays["details"] = header["markets"], np.zeros(0, np.uint8)
    for name in [name for name in arrays if name.endswith("/share")]:
        table, share = name.removesuffix("/share"), arrays.pop(name)
        arrays[f"{table}/after"] = np.arange(len(share), dtype=np.int32)
        if share.shape[1]:
            lottery = Shares(arrays[f"{table}/video"], arrays[f"{table}/relevance"], share)
            arrays |= {f"{table}/{n}": array for n, array in lottery.as_lottery()._asdict().items()}

    files = {}
    for arm, source in header["policy_sources"].items():
        files[arm] = header["settings"]["arms"][arm]["function"], source
    header["star_map"] = {"best": 4.31, "decay": 10.69}
    for arm, (weights, _, _, best) in header["scoring"].items():
        header["star_map"]["best"] = best
        if (rule := header["settings"]["arms"][arm]["rank_by"]) not in RULES:
            qos, interest, least = weights
            files[arm] = f"{rule}:", QoeModel(qos, interest, least, (0, 0, 0, 0)).to_json()
    header["bundles"] = {}
    for arm, (reference, text) in files.items():
        header["bundles"][arm] = {"files": [reference.rpartition(":")[0]], "reference": reference}
        arrays[f"files/{arm}/0"] = np.frombuffer(text.encode(), np.uint8)


def _from_format_3(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """It has one link, one bitrate, and a curve from the stall ratio to stars."""
    star_map, videos = star_map_of_curve(header["star_map"]), len(header["ids"])
    header["star_map"], header["quality_model"] = star_map._asdict(), default_model()._asdict()
    if header["networks"]:
        *sizes, shared_rows = nominal_sizes(
            Player(header["settings"]["network"]["bitrate_kbps"]), videos
        )
        header["networks"] |= {
            "ladder": list(map(list, DEFAULT_LADDER)),
            "shared_rows": shared_rows,
        }
        arrays |= dict(zip(("sizes/kbps", "sizes/first_row", "sizes/rows"), sizes, strict=True))
        arrays |= {f"access/{name}": array for name, array in NO_LINKS._asdict().items()}
    for name in [name for name in arrays if name.startswith("stars/")]:
        arrays[name] = np.pad(arrays[name], ((1, 0), (0, 0)), constant_values=star_map.level)
        arrays[name.replace("stars/", "kept/", 1)] = np.ones((2, videos))
