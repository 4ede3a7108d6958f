"""Writes docs/prediction-results.md: every model's test errors on the WS-DREAM sample.

It takes about 45 minutes of processor time. Finished runs are kept in build/, so it can be resumed;
delete them after changing a model's code.
"""

import textwrap
from itertools import product

import polars as pl

from benchmarks.figures import DATA, ROOT
from predictor import MODELS, UNITS, Run, read_wsdream
from predictor.neural.settings import DEFAULT_TEXT_MODEL
from testbed.cli.console import progress_bar
from testbed.qos.evaluation import grid, summary

DENSITIES = (0.025, 0.05, 0.1)
SEEDS = (0, 1, 2)
ROBERTA_PRECISION = {"precision": "bfloat16"}
RUNS = [
    *(
        Run(model, density, seed)
        for model, density, seed in product(MODELS, DENSITIES, SEEDS)
        if not model.endswith("-paper")
    ),
    *(Run("nfmf-paper", 0.05, seed, {"patience": 15}) for seed in SEEDS),
    *(Run("nfmf", 0.05, seed, {"text_model": DEFAULT_TEXT_MODEL}) for seed in SEEDS),
]
RT_ONLY_RUNS = [Run("llmqos-paper", 0.05, 0, ROBERTA_PRECISION)]
FOLDER = ROOT / "build" / "prediction-results"
PAGE = ROOT / "docs" / "prediction-results.md"
# MAE and RMSE of multi-task NFMF, from Tables 2 and 3 of its paper.
PUBLISHED = {
    "rt": {0.025: (0.4026, 1.3441), 0.05: (0.3521, 1.2678), 0.1: (0.3113, 1.1943)},
    "tp": {0.025: (15.0484, 50.7271), 0.05: (12.2152, 42.7626), 0.1: (10.7113, 38.3328)},
}
LABELS = {
    "nfmf-paper patience=15": "nfmf-paper",
    "llmqos-paper precision=bfloat16": "llmqos-paper (one seed)",
    f"nfmf text_model={DEFAULT_TEXT_MODEL}": "nfmf with text features",
}
TEXT = """\
# Prediction results

Test errors of every [model](prediction.md) on part of WS-DREAM dataset 1 (Zheng, Zhang and Lyu).
`python -m benchmarks.prediction_results` writes this page.

{protocol}

## MAE / RMSE

Response time (rt) is in seconds and throughput (tp) in kbps. A blank was not run.

{errors}

\\* From another test set: the paper used the whole matrices, so its row is a guide and not a
like-for-like comparison. No figure is quoted from the llmQoS paper, which chose its epoch on the
test set.

`nfmf-paper` stops after 15 epochs without gain, and `llmqos-paper` after 30. The latter reads
RoBERTa in bfloat16; the other models with text read MiniLM.

## The default model in full

{default}

## Limits of the sample

- It holds 17% of the response times, drawn unevenly across users (200 to 1,655 each). It cannot
  test the densities of 15% and 20% that the llmQoS paper also uses.
- **Most of its throughputs are derived.** Only 19,868 of 288,011 were measured. The rest are the
  service's size over the response time, which on measured cells is right to 1% in over 99% of
  them. The default model uses that same relation. Services with no measured throughput, 827 of
  them, are in no throughput figure here, and the model has to guess their size.
- The default model reads the order in which services are listed, which in WS-DREAM seems to be the
  order of measurement. No other model here does.
- Designs and default settings were chosen inside the training cells of seed 0 at 5%, with a fifth
  of them held out. The other splits have some of those cells in their test sets.

## Baselines of the papers that are not built

HMF, CSMF and DNM from the NFMF paper; RegionKNN, BGCL, LMF-PP and DCALF from the llmQoS paper.
Phi-3-mini was not run.
"""


def main() -> None:
    data = read_wsdream(DATA / "wsdream")
    with progress_bar("Evaluating") as progress:
        results = grid.run_grid(data, RUNS, FOLDER, progress=progress)
        results += grid.run_grid(data.only("rt"), RT_ONLY_RUNS, FOLDER, progress=progress)
    means = summary.means_table(summary.runs_table(results))
    protocol = textwrap.fill(summary.protocol(data, RUNS), 100)
    PAGE.write_text(TEXT.format(protocol=protocol, errors=_errors(means), default=_default(means)))


def _errors(means: pl.DataFrame) -> str:
    columns = list(product(UNITS, DENSITIES))
    found = {(r["model"], r["metric"], r["density"]): r for r in means.iter_rows(named=True)}
    rows = []
    for model in means.filter(metric="rt", density=0.05).sort("mae")["model"]:
        cells = [found.get((model, *column)) for column in columns]
        pairs = [_pair(cell["metric"], cell["mae"], cell["rmse"]) if cell else "" for cell in cells]
        rows.append([LABELS.get(model, model), *pairs])
    published = [_pair(metric, *PUBLISHED[metric][density]) for metric, density in columns]
    header = ["Model", *(f"{metric} {100 * density:g}%" for metric, density in columns)]
    return _table(header, [*rows, ["NFMF as published \\*", *published]])


def _default(means: pl.DataFrame) -> str:
    header = [
        "",
        "MAE",
        "SD over seeds",
        "Against the NFMF paper",
        "MRE",
        "NPRE",
        "In the 80% interval",
    ]
    rows = [
        [
            f"{row['metric']} {100 * row['density']:g}%",
            f"{row['mae']:#.4g}",
            f"{row['mae_sd']:#.2g}",
            f"{row['mae'] / PUBLISHED[row['metric']][row['density']][0] - 1:+.1%}",
            f"{row['mre']:.3f}",
            f"{row['npre']:.3f}",
            f"{row['coverage']:.1%}",
        ]
        for row in means.filter(model="default").sort("metric", "density").iter_rows(named=True)
    ]
    return _table(header, rows)


def _pair(metric: str, mae: float, rmse: float) -> str:
    return f"{mae:.3f} / {rmse:.3f}" if metric == "rt" else f"{mae:.2f} / {rmse:.1f}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    main()
