"""Made-up clips, rated by a known quality model."""

import numpy as np
import polars as pl

from recommender import playback_stars


def write_ratings(folder, model, clips=80):
    rng, tables = np.random.default_rng(0), {"clips": [], "stalls": [], "segments": []}
    for clip in range(clips):
        stalls = [(at_s, rng.uniform(1, 9)) for at_s in rng.uniform(1, 59, clip % 3)]
        segments = [(20, height, 3 * height) for height in rng.choice([240, 480, 1080], 3).tolist()]
        stars = playback_stars(60, stalls, segments, model=model)
        tables["clips"].append({"clip": clip, "test": clip % 2, "duration_s": 60, "stars": stars})
        tables["stalls"] += [{"clip": clip, "position_s": at, "length_s": s} for at, s in stalls]
        for n, (length_s, height_px, kbps) in reversed(list(enumerate(segments))):
            row = {"position_s": 20 * n, "length_s": length_s, "height_px": height_px, "kbps": kbps}
            tables["segments"].append({"clip": clip} | row)
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv")
    return folder
