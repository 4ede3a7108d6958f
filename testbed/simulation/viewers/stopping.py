"""How much of a video a simulated viewer plays, by Krishnan and Sitaraman (IMC 2012)."""

import numpy as np

from recommender.compiled import inlined

# Viewers begin to leave after 2 s of start-up, and 5.8% more do with each further second.
PATIENT_MS, LEAVING_PER_MS = 2000, 0.058 / 1000
# Stalling for 1% of a video's length means 5% less of it is played. That it compounds is assumed.
PLAYED_PER_PERCENT = 0.95
PATIENCE_BITS = 16


def reaches(stops: bool) -> np.ndarray:
    """By thousandths of the length stalled: the r for which min(1, r u), with u uniform, has the
    mean share that is played."""
    played = PLAYED_PER_PERCENT ** (np.arange(1001) / 10 * stops)
    unplayed = np.maximum(1 - played, 2.0 ** -(PATIENCE_BITS + 1))
    return np.where(played <= 0.5, 2 * played, 0.5 / unplayed)


@inlined
def share_watched(
    reach: np.ndarray, leaving_per_ms: float, min_watch_s: float, played: np.ndarray, bits: int
) -> float:
    patience = ((bits & ((1 << PATIENCE_BITS) - 1)) + 1) * 2.0**-PATIENCE_BITS
    if played["startup_ms"] > PATIENT_MS:
        leaving = leaving_per_ms * (played["startup_ms"] - PATIENT_MS)
        patience = (patience - leaving) / (1 - leaving) if patience > leaving else 0.0
    per_s = 1 / played["duration_s"]
    share = patience * reach[np.uint32(min(played["stall_ms"] * per_s + 0.5, len(reach) - 1))]
    return min(max(share, min_watch_s * per_s), 1.0)
