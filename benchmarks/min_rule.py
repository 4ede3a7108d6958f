"""How often the report finds that the lower of qos and interest counts extra, on known ratings.

python -m benchmarks.min_rule [--runs N] [--seed S]
"""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from analysis import NotEstimable, Options
from analysis.inference.clustered import ALPHA
from analysis.models.min_rule import min_rule
from analysis.models.ordinal import fit_ordinal
from analysis.sample.selection import Sample, select_sample
from tests.analysis.generated_ratings import SHAPES, Raters

# People, each with five views, and the share of the runs that is made at that size.
SIZES = {40: 0.5, 400: 1, 4000: 0.25, 40_000: 0.05}
USUAL_SIZE = 400
CEILING, FLOOR = (0.5, 1.5, 2.5, 3.3), (2.7, 3.5, 4.2, 4.8)
LIKE_THE_LOGS = Raters(inputs="skewed", person_sd=0.5, noise_sd=0.7)
CORRELATED = Raters(inputs="correlated", person_sd=0.5)

CASES = {
    **{
        f"Additive, {shape}, {noise} noise": Raters(shape, noise)
        for shape in SHAPES
        for noise in ("normal", "logistic")
    },
    "Concave, little noise (sd 0.25)": Raters("concave", noise_sd=0.25),
    "Concave, uniform noise": Raters("concave", "uniform"),
    "Convex, heavy-tailed noise": Raters("convex", "heavy"),
    "Convex, skewed noise": Raters("convex", "skewed"),
    "Concave, correlated ratings, lenient people": replace(CORRELATED, shape="concave"),
    "Concave, ratings skewed as in the logs": replace(LIKE_THE_LOGS, shape="concave"),
    "Concave, a ceiling": replace(LIKE_THE_LOGS, shape="concave", cuts=CEILING),
    "Convex, a floor": Raters("convex", cuts=FLOOR),
    "Convex, a floor, skewed noise": Raters("convex", "skewed", cuts=FLOOR),
    "Concave, each person's own weights": Raters("concave", own_weights=True),
    "Convex, a tenth of answers at random": Raters("convex", random_answers=0.1),
    "Convex, 15% give the same stars throughout": Raters("convex", straightliners=0.15),
    "Convex, noise four times larger at low QoS": Raters("convex", unequal_noise=True),
    "The same with a floor": Raters("convex", unequal_noise=True, cuts=FLOOR),
    "**Min**, exactly": Raters(min_share=1, noise_sd=0),
    "**Min**, normal noise": Raters(min_share=1),
    "**Min**, logistic noise (sd 1)": Raters(noise="logistic", min_share=1, noise_sd=1),
    "**Min**, correlated ratings, lenient people": replace(CORRELATED, min_share=1),
    "**Min**, ratings skewed as in the logs": replace(LIKE_THE_LOGS, min_share=1),
    "**Min**, a ceiling": replace(LIKE_THE_LOGS, min_share=1, cuts=CEILING),
    "**Half min**, ratings skewed as in the logs": replace(LIKE_THE_LOGS, min_share=0.5),
    "**Half min**, a ceiling": replace(LIKE_THE_LOGS, min_share=0.5, cuts=CEILING),
}


def report_finds(sample: Sample) -> bool:
    p = min_rule(sample).p
    return p is not None and p < ALPHA


def papers_fit_finds(sample: Sample) -> bool:
    return (fit_ordinal(sample, "all_rows").weights["min"].low or 0) > 0


def rates(
    tests: Sequence[Callable[[Sample], bool]], raters: Raters, people: int, seeds: range
) -> list[str]:
    """For each test, the share of the runs in which it finds the min, with Wilson's interval."""
    found = [0] * len(tests)
    for seed in seeds:
        sample = select_sample(raters.dataset(people, seed), Options())
        for place, finds in enumerate(tests):
            with suppress(NotEstimable):
                found[place] += finds(sample)
    intervals = (binomtest(count, len(seeds)).proportion_ci(method="wilson") for count in found)
    return [
        f"{100 * count / len(seeds):.0f} ({100 * low:.0f}-{100 * high:.0f})"
        for count, (low, high) in zip(found, intervals, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=500_000)
    options = parser.parse_args()
    seeds = {
        people: range(options.seed, options.seed + max(round(options.runs * share), 1))
        for people, share in SIZES.items()
    }
    sizes = " | ".join(f"{people:,} people, {len(seeds[people])} runs" for people in SIZES)
    print(f"| QoE | {sizes} | The paper's fit, {USUAL_SIZE} people |")
    print("|---" * (len(SIZES) + 2) + "|")
    for name, raters in CASES.items():
        ours, papers = [], []
        for people in SIZES:
            tests = [report_finds, *[papers_fit_finds] * (people == USUAL_SIZE)]
            first, *rest = rates(tests, raters, people, seeds[people])
            ours.append(first)
            papers += rest
        print(f"| {name} | {' | '.join(ours + papers)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
