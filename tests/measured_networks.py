"""A study with two measured networks: Greece reaches even hosts well, and Brazil odd ones."""

import numpy as np
import polars as pl

from predictor import save_model, train
from testbed.qos import read_measurements
from tests.studies import write_study

FAST_KBPS, SLOW_KBPS = 9000, 1500


def write_network_study(folder, clip=None, **settings):
    arms = {"qoe": {"policy": "qoe", "qos_model": "qos.model", "depth": 1}}
    defaults = {
        "regions": ["GR", "BR"],
        "cache": {"size": 0},
        "network": {"table": "qos.csv", "bitrate_kbps": 2500},
        "arms": arms,
    }
    write_study(folder, clip=clip, **defaults | settings)
    videos = pl.read_csv(folder / "videos.csv")
    videos.with_columns(host=pl.format("h{}", pl.int_range(pl.len()) % 10)).write_csv(
        folder / "videos.csv"
    )
    rng = np.random.default_rng(0)
    rows = [
        (f"{country}{n}", country, f"h{host}", 0.05, speed * rng.uniform(0.95, 1.05))
        for parity, country in enumerate(("Greece", "Brazil"))
        for n in range(12)
        for host in range(30)
        for speed in [FAST_KBPS if host % 2 == parity else SLOW_KBPS]
    ]
    table = pl.DataFrame(rows, ["user", "user_region", "service", "rt", "tp"], orient="row")
    table.write_csv(folder / "qos.csv")
    data = read_measurements(folder / "qos.csv")
    # Users 0 to 7 of each country are seen whole, and the others only on hosts that no video has.
    seen = (data.user_ids.str.extract(r"(\d+)").cast(int) < 8) | (
        data.service_ids.str.len_chars() > 2
    )
    save_model(train(data.select(seen.to_numpy()), "upcc"), folder / "qos.model")
    return folder
