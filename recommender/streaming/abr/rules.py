"""The rules that pick a segment's rung."""

from collections.abc import Sequence

import numpy as np

from recommender.compiled import inlined
from recommender.streaming.abr.mpc import robust_mpc
from recommender.streaming.player import RULES, Player
from recommender.streaming.state import Setup, mean_pace

BUFFER, RATE, BOLA, MPC = map(RULES.index, ("buffer", "rate", "bola", "mpc"))
USUAL_SEGMENT_S, RESERVOIR_S, CUSHION_S = 4.0, 5.0, 10.0
# As in dash.js, BOLA keeps the lowest rung up to the first, and the top one from the second.
BOLA_LOW_S, BOLA_TARGET_S = 10.0, 30.0
# The share of the throughput that BOLA may use while its buffer first fills.
STARTING_SHARE = 0.5


def rule_of(player: Player) -> int:
    """A buffer of two segments holds one at every choice, so its level tells a rule nothing."""
    if not (isinstance(player.abr, str) and player.adapts):
        return BUFFER
    rule = RULES.index(player.abr)
    return RATE if rule != MPC and player.buffer_s <= 2 * player.segment_s else rule


def buffer_levels(player: Player, kbps: Sequence[float]) -> np.ndarray:
    """For each rung, the content in the buffer from which a buffer-based rule may take it.

    At a choice the buffer holds at least one segment, and has room for one. Longer segments or a
    smaller buffer than usual move the levels to lie between the two.
    """
    if len(kbps) == 1:
        return np.zeros(1)
    if player.abr == "bola":
        usual_s, full_s = _bola_levels(np.array(kbps)), BOLA_TARGET_S
    else:
        # BBA-0 (Huang et al. 2014), with its cushion shared equally among the rungs.
        usual_s = RESERVOIR_S + CUSHION_S * np.arange(1, len(kbps)) / (len(kbps) - 1)
        full_s = RESERVOIR_S + CUSHION_S
    most_s, start_s = player.buffer_s - player.segment_s, min(player.segment_s, USUAL_SEGMENT_S)
    squeeze = min((most_s - player.segment_s) / (full_s - start_s), 1)
    return np.r_[0, np.minimum(player.segment_s + (usual_s - start_s) * squeeze, most_s)]


def _bola_levels(kbps: np.ndarray) -> np.ndarray:
    """BOLA (Spiteri et al. 2016) takes the rung with the highest (worth - buffer) / bitrate, where
    worth is linear in the log of the bitrate. Each rung overtakes the one below at one level."""
    utility = np.log(kbps / kbps[0])
    worth_s = BOLA_LOW_S + (BOLA_TARGET_S - BOLA_LOW_S) * (1 + utility) / utility[-1]
    return (kbps[1:] * worth_s[:-1] - kbps[:-1] * worth_s[1:]) / np.diff(kbps)


@inlined
def choose_rung(setup: Setup, stream: np.ndarray, scratch: np.ndarray) -> int:
    if not stream["segment"]:
        return setup.ladders.first_rung[stream["request"]["ladder"]]
    if setup.rule == MPC:
        return robust_mpc(setup, stream, scratch)
    if setup.rule == RATE:
        return _highest_within(setup, stream, 1.0)
    ladder, rung = stream["request"]["ladder"], 0
    for other in range(1, setup.ladders.rungs[ladder]):
        rung += setup.ladders.from_s[ladder, other] <= stream["buffered_s"]
    if setup.rule == BOLA and stream["is_starting"]:
        # An empty buffer says nothing of the link, so players start BOLA from the throughput.
        safe = _highest_within(setup, stream, STARTING_SHARE)
        stream["is_starting"] = safe > rung
        return max(safe, rung)
    return rung


@inlined
def _highest_within(setup: Setup, stream: np.ndarray, share: float) -> int:
    """The highest rung within this share of the harmonic mean of recent throughput."""
    pace, rung = mean_pace(stream), 0
    for other in range(1, setup.ladders.rungs[stream["request"]["ladder"]]):
        rung += setup.ladders.kbps[other] * pace <= share
    return rung
