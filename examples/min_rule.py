"""The whole chain: train QoS models, rank by min(QoS, interest), simulate and report.

python examples/min_rule.py WSDREAM CRAWL OUT
"""

import argparse
import math
import subprocess
import sys
from pathlib import Path

import polars as pl
import tomli_w
from matplotlib.figure import Figure
from scipy.optimize import brentq

from analysis import write_csv
from testbed import Experiment, Study, sweep

MODELS = ["service-mean", "nfmf", "llmqos", "default"]
DENSITY = 0.05
SHAPES = ["min", "additive"]
# The scale factors, as multiples of the one at which un-nudged views average half the top rung.
MULTIPLES, HALF_KBPS = [0.5, 1, 2], 2150
BASELINE, ORACLE = "interest only", "min with true QoS"


def qosrec(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "testbed", *map(str, arguments)], check=True, stdout=sys.stderr
    )


def write_study(out: Path, data: Path, crawl: Path, scale: float, arms: dict) -> Study:
    settings = {
        "title": "The min rule on WS-DREAM networks",
        # A region that the table lacks draws its viewers from all of the table's users.
        "regions": ["anywhere"],
        "catalog": {"crawl": str(crawl.resolve())},
        "cache": {"rule": "popular", "size": 500},
        "network": {"table": str(data.resolve()), "scale": scale},
        "arms": arms,
        "simulation": {"start": "popular", "relevance_loss": 1.0},
    }
    (out / "study.toml").write_text(tomli_w.dumps(settings))
    return Study.open(out)


def middle_scale(out: Path, data: Path, crawl: Path) -> float:
    def excess(log_scale: float) -> float:
        study = write_study(out, data, crawl, math.exp(log_scale), {"plain": {}})
        return Experiment.of(study).run(20_000).arms["plain"].results["mean_kbps"].value - HALF_KBPS

    return float(f"{math.exp(brentq(excess, 0, 10, xtol=0.03)):.2g}")


def with_share_of_gain(results: pl.DataFrame) -> pl.DataFrame:
    """Each arm's gain in qoe over the baseline, as a share of the true-QoS arm's (delta method)."""

    def of(arm: str, column: pl.Expr) -> pl.Expr:
        return (
            column.filter(pl.col("arm") == arm)
            .first()
            .over("network.scale", "simulation.qoe_shape")
        )

    qoe, error = pl.col("mean_qoe"), pl.col("mean_qoe_high") - pl.col("mean_qoe")
    gain = of(ORACLE, qoe) - of(BASELINE, qoe)
    share = (qoe - of(BASELINE, qoe)) / gain
    spread = error**2 + ((1 - share) * of(BASELINE, error)) ** 2 + (share * of(ORACLE, error)) ** 2
    half = (
        pl.when(pl.col("arm").is_in([BASELINE, ORACLE]))
        .then(0)
        .otherwise(spread.sqrt() / gain.abs())
    )
    return results.with_columns(
        gain_kept=share, gain_kept_low=share - half, gain_kept_high=share + half
    )


def plot(results: pl.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    panels = figure.subplots(len(SHAPES), len(MULTIPLES), sharex=True, sharey=True).T.ravel()
    groups = results.group_by("network.scale", "simulation.qoe_shape", maintain_order=True)
    for axes, ((scale, shape), rows) in zip(panels, groups, strict=True):
        rows = rows.reverse()
        own, is_baseline = rows["mean_qoe_high"] - rows["mean_qoe"], rows["arm"] == BASELINE
        error = (own**2 + own.filter(is_baseline)[0] ** 2).sqrt() * (~is_baseline).cast(float)
        gain = rows["mean_qoe"] - rows.filter(arm=BASELINE)["mean_qoe"][0]
        axes.barh(rows["arm"].to_list(), gain, xerr=error, color="#0072B2")
        axes.set_title(f"Scale {scale:g}, {shape} viewer", loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="x", alpha=0.25)
    figure.supxlabel(f"Simulated gain in mean qoe over {BASELINE}, in stars", fontsize=10)
    figure.savefig(path, dpi=130)


def print_table(results: pl.DataFrame) -> None:
    shaped = " | ".join(f"Gain kept, {shape} viewer" for shape in SHAPES)
    print(f"| Arm | kbps | Stall ratio | Relevance kept | qoe | {shaped} |\n|---{'|---' * 6}|")
    for (arm,), rows in results.group_by("arm", maintain_order=True):
        kbps, *others = rows["mean_kbps", "stall_ratio", "relevance_kept", "mean_qoe"].row(0)
        cells = [f"{value:.2f}" for value in others] + [f"{kept:.0%}" for kept in rows["gain_kept"]]
        print(f"| {arm} | {kbps:,.0f} | {' | '.join(cells)} |")
    widest = (results["gain_kept_high"] - results["gain_kept"]).max()
    print(f"\nAt scale {results['network.scale'][0]:g}. A gain kept is within ±{widest:.0%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("wsdream", "crawl", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--models", nargs="+", default=MODELS, help="QoS only uses the last")
    parser.add_argument("--sessions", type=int, default=300_000)
    options = parser.parse_args()
    out, data, crawl = options.out, options.wsdream, options.crawl

    out.mkdir(parents=True, exist_ok=True)
    scale = middle_scale(out, data, crawl)
    for model in options.models:
        if not (file := out / f"{model}.model").exists():
            qosrec("qos", "train", data, "--model", model, "--density", DENSITY, "--out", file)
    arms = {
        "no nudging": {"policy": "related"},
        BASELINE: {"policy": "qoe", "rank_by": "interest"},
        "bfs": {"policy": "bfs"},
        "QoS only": {"policy": "qoe", "rank_by": "qos", "qos_model": file.name},
        **{f"min with {m}": {"policy": "qoe", "qos_model": f"{m}.model"} for m in options.models},
        ORACLE: {"policy": "qoe", "true_qos": True},
    }
    write_study(out, data, crawl, scale, arms)
    vary = {"network.scale": [scale * m for m in MULTIPLES], "simulation.qoe_shape": SHAPES}
    results = with_share_of_gain(sweep(out, vary, options.sessions, out / "sweep"))
    write_csv(results, out / "min-rule.csv")
    plot(results, out / "min-rule.png")
    qosrec("simulate", out, "--sessions", 2000, "--out", out / "dataset")
    qosrec("analyze", out / "dataset", "--out", out / "report")
    print_table(results.filter(pl.col("network.scale") == scale))


if __name__ == "__main__":
    main()
