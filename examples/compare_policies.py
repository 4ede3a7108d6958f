"""Compare every policy with every cache on a crawl of YouTube's related lists.

python examples/compare_policies.py CRAWL OUT
"""

import argparse
from pathlib import Path

import polars as pl
import tomli_w
from matplotlib.figure import Figure

from analysis import write_csv
from testbed import Experiment, Study, sweep

OWN_POLICY = '''\
def cached_first(video, context):
    """The direct neighbours, with cached ones moved to the front."""
    return sorted(context.related(video), key=lambda other: other not in context.cached)
'''
ARMS = {
    "related": {"policy": "related"},
    "bfs": {"policy": "bfs"},
    "myopic": {"policy": "myopic", "floor": 0.8},
    "optimal": {"policy": "optimal", "floor": 0.8},
    "qoe": {"policy": "qoe"},
    "custom": {"policy": "custom", "function": "policy.py:cached_first"},
}
RULES = ["paper", "popular", "greedy", "lru", "lfu"]
CACHE_SIZE = 100


def compare(crawl: Path, out: Path, sessions: int) -> pl.DataFrame:
    out.mkdir(parents=True, exist_ok=True)
    (out / "policy.py").write_text(OWN_POLICY)
    settings = {
        "catalog": {"crawl": str(crawl.resolve())},
        "arms": ARMS,
        "simulation": {"start": "popular", "replicates": 4},
    }
    (out / "study.toml").write_text(tomli_w.dumps(settings))
    caches = {"cache.rule": RULES, "cache.size": [CACHE_SIZE], "cache.start": ["popular"]}
    ruled = sweep(out, caches, sessions, out / "by-rule")

    # A cache given as a list: here videos taken at even steps through the crawl, as a control.
    ids = Experiment.of(Study.open(out)).version.ids
    (out / "cached.txt").write_text("\n".join(ids[:: len(ids) // CACHE_SIZE][:CACHE_SIZE]))
    listed = sweep(out, {"cache.file": ["cached.txt"]}, sessions, out / "listed")
    results = pl.concat([ruled, listed], how="diagonal_relaxed")
    return results.with_columns(cache=pl.col("cache.rule").fill_null("arbitrary list"))


def plot(results: pl.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8.4, 5.8), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True).ravel()
    for axes, ((cache,), rows) in zip(
        panels, results.group_by("cache", maintain_order=True), strict=True
    ):
        for marker, row in zip("osD^vP", rows.iter_rows(named=True), strict=True):
            axes.plot(row["relevance_kept"], row["hit_ratio"], marker, label=row["arm"], alpha=0.85)
        axes.set_title(f"Cache: {cache}", loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.supxlabel("Relevance kept, as a share of the baseline's", fontsize=10)
    figure.supylabel("Hit ratio", fontsize=10)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sessions", type=int, default=10_000)
    options = parser.parse_args()
    results = compare(options.crawl, options.out, options.sessions)
    write_csv(results, options.out / "policies.csv")
    plot(results, options.out / "policies.png")
    print(f"| Cache | {' | '.join(ARMS)} |\n|---{'|---' * len(ARMS)}|")
    for (cache,), rows in results.group_by("cache", maintain_order=True):
        cells = (
            f"{hits:.2f} / {kept:.2f}" for hits, kept in rows["hit_ratio", "relevance_kept"].rows()
        )
        print(f"| {cache} | {' | '.join(cells)} |")
    widest = (results["hit_ratio_high"] - results["hit_ratio_low"]).max() / 2
    print(f"\nHit ratio / relevance kept. The widest 95% interval on a hit ratio is ±{widest:.3f}.")
    print(f"Unrelated videos fill {results['filled_share'][0]:.0%} of un-nudged slots.")


if __name__ == "__main__":
    main()
