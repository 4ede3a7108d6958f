"""What nudging saves as the cache grows, and what it costs in relevance, on real traces.

python examples/traffic.py CRAWL ACCESS_TRACES ORIGIN_TRACES OUT
"""

import argparse
from pathlib import Path

import polars as pl
import tomli_w

from analysis import write_csv
from testbed import plot_results, sweep

SIZES = ["0.1%", "0.2%", "0.5%", "1%", "2%", "5%"]
ARMS = {"related": {}, "bfs": {"policy": "bfs"}, "qoe": {"policy": "qoe"}}
# Each change from the un-nudged arm: its result, and the sign that makes it read as named.
CHANGES = {
    "Origin traffic saved (%)": ("origin_gb", -1),
    "Bitrate gained (%)": ("mean_kbps", 1),
    "Stalling saved (%)": ("stall_ratio", -1),
    "Relevance lost (%)": ("relevance_kept", -1),
}


def change(label: str, result: str, sign: int) -> list[pl.Expr]:
    """In percent of the un-nudged arm's result at the same size, with its 95% interval."""

    def unnudged(values: pl.Expr) -> pl.Expr:
        return values.filter(pl.col("arm") == "related").first().over("cache.size")

    error = (pl.col(f"{result}_high") / pl.col(result) - 1).fill_null(0)
    ratio = pl.col(result) / unnudged(pl.col(result))
    percent, half = 100 * sign * (ratio - 1), 100 * ratio * (error**2 + unnudged(error) ** 2).sqrt()
    return [
        percent.alias(label),
        (percent - half).alias(f"{label}_low"),
        (percent + half).alias(f"{label}_high"),
    ]


def print_table(results: pl.DataFrame, nudged: pl.DataFrame) -> None:
    print(
        "| Cache | Byte hit ratio, un-nudged | "
        + " | ".join(CHANGES)
        + " |"
        + "\n|---"
        + "|---" * 5
        + "|"
    )
    for plain in results.filter(arm="related").to_dicts():
        own = nudged.filter(pl.col("cache.size") == plain["cache.size"])
        cells = (" / ".join(f"{value:.0f}" for value in own[label]) for label in CHANGES)
        print(f"| {plain['cache.size']} | {plain['byte_hit_ratio']:.2f} | {' | '.join(cells)} |")
    print(f"\nEach cell is {' / '.join(list(ARMS)[1:])}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("crawl", "access", "origin", "out"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--sessions", type=int, default=300_000)
    options = parser.parse_args()
    settings = {
        "regions": ["anywhere"],
        "catalog": {"crawl": str(options.crawl)},
        "cache": {"rule": "popular"},
        "network": {"access": str(options.access), "traces": str(options.origin)},
        "arms": ARMS,
        "simulation": {"start": "popular"},
    }
    (out := options.out).mkdir(parents=True, exist_ok=True)
    (out / "study.toml").write_text(tomli_w.dumps(settings))
    results = sweep(out, {"cache.size": SIZES}, options.sessions, out / "sweep")
    results = results.with_columns(e for item in CHANGES for e in change(item, *CHANGES[item]))
    nudged = results.filter(pl.col("arm") != "related")
    write_csv(results, out / "traffic.csv")
    size = "Cached share of the videos"
    plot_results(nudged.rename({"cache.size": size}), [size], list(CHANGES), size, out / "traffic")
    print_table(results, nudged)


if __name__ == "__main__":
    main()
