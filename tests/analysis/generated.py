"""Generated studies with known effects, for tests and benchmarks."""

import numpy as np
import polars as pl

from analysis import About, Dataset, DatasetWriter
from analysis.report.outline import outline

STEPS = SLATE = 5
ARMS = {"plain": {"policy": "related"}, "nudged": {"policy": "bfs"}}
VIDEOS = pl.Series([f"{'-' * (number % 9 == 0)}v{number}" for number in range(50_000)])


def stars(latent):
    return np.clip(np.rint(latent), 1, 5).astype(int)


def generate(sessions, *, seed=0, nudging=0.4, interest_cost=0.0, exponent=0.5, source="live"):
    """Two arms whose viewers differ from each other, click by position and quit at random."""
    random = np.random.default_rng(seed)
    ids = pl.Series("session_id", [f"s{number:07}" for number in range(sessions)])
    arms = pl.Series("arm", list(ARMS)).gather(np.arange(sessions) % 2)
    lengths = np.minimum(random.geometric(0.12, sessions), STEPS + 1)
    completed, lengths = lengths > STEPS, np.minimum(lengths, STEPS)
    owner = np.repeat(np.arange(sessions), lengths)
    count, treated = len(owner), owner % 2
    step = np.arange(count) - np.repeat(lengths.cumsum() - lengths, lengths) + 1
    first, last = step == 1, step == lengths[owner]

    nudged = random.random((count, SLATE)) < nudging * treated[:, None]
    on_offer = nudged | (random.random((count, SLATE)) < 0.3)
    offered = random.integers(0, len(VIDEOS), (count, SLATE))
    weights = np.arange(1, SLATE + 1) ** -exponent
    place = random.choice(SLATE, count, p=weights / weights.sum())
    chosen = (np.arange(count) - 1, place)
    cached = first | on_offer[chosen]

    def rate(mean):
        return stars(mean + random.normal(0, 0.7, sessions)[owner] + random.normal(0, 0.8, count))

    qos, interest = rate(np.where(cached, 4.3, 1.9)), rate(3.6 - interest_cost * treated)
    due = np.where(cached, 0, 3)
    views = pl.DataFrame(
        {
            "session_id": ids.gather(owner),
            "arm": arms.gather(owner),
            "step": step,
            "video_id": VIDEOS.gather(offered[chosen]),
            "cached": cached,
            "interest": interest,
            "qos": qos,
            "qor": rate(3.5),
            "qoe": rate(0.6 * np.minimum(qos, interest) + 0.15 * qos + 0.25 * interest),
            "origin": pl.Series(["slate", "trending"]).gather(first * 1),
            "position": place + 1,
            "outcome": pl.Series(["continued", "abandoned", "completed"]).gather(
                last * (1 + completed[owner])
            ),
            "duration_s": np.full(count, 30.0),
            "watched_s": np.where(owner % 25 == 24, 3.0, 28.0),
            "hidden_ms": np.zeros(count, int),
            "due_stalls": due,
            "due_stall_ms": due * 1000,
            "delivered_stalls": due,
            "delivered_stall_ms": due * random.integers(1000, 1030, count),
        }
    )
    recommendations = pl.DataFrame(
        {
            "session_id": ids.gather(owner.repeat(SLATE)),
            "step": step.repeat(SLATE),
            "position": np.tile(np.arange(1, SLATE + 1), count),
            "video_id": VIDEOS.gather(offered.ravel()),
            "cached": on_offer.ravel(),
            "nudged": nudged.ravel(),
            "estimated_interest": random.uniform(3, 4, count * SLATE).round(2),
        }
    ).with_columns(estimated_qos=pl.when("cached").then(4.3).otherwise(1.9))
    recommendations = recommendations.with_columns(
        score=pl.min_horizontal("^estimated_.*$")
    ).with_columns(
        pl.when(pl.Series(treated.repeat(SLATE) == 1)).then(pl.col("^estimated_.*|score$"))
    )
    table = pl.DataFrame([ids, arms]).with_columns(
        version=pl.lit("v1"),
        region=pl.Series(random.choice(["GR", "US"], sessions)),
        device=pl.Series(random.choice(["phone", "desktop"], sessions)),
        status=pl.Series(np.where(completed, "completed", "abandoned")),
    )
    about = About("A generated study", source, seed, {"v1": {"arms": ARMS}})
    return Dataset.from_frames(about, sessions=table, views=views, recommendations=recommendations)


def changed(dataset, about=None, **edits):
    """A copy of a dataset, with each named table passed through a function."""
    names = ("sessions", "views", "recommendations", "answers")
    tables = {name: edits.get(name, lambda rows: rows)(getattr(dataset, name)) for name in names}
    return Dataset.from_frames(about or dataset.about, **tables)


def save(dataset, folder, file_format="csv"):
    with DatasetWriter(folder, dataset.about, file_format) as writer:
        for name in ("sessions", "views", "recommendations"):
            writer.append(name, getattr(dataset, name))
    return folder


def without_qoe(dataset):
    """The same study with no models to fit, which are most of the time that an analysis takes."""
    return changed(dataset, views=lambda rows: rows.with_columns(qoe=None))


def by_hand(about=None, **tables):
    """A dataset from each table's columns. Every view is its own session unless they are named."""
    frames = {name: pl.DataFrame(columns) for name, columns in tables.items()}
    defaults = {"session_id": pl.int_range(pl.len()), "arm": pl.lit("a"), "step": pl.lit(1)}
    views = frames["views"]
    frames["views"] = views.with_columns(**{k: v for k, v in defaults.items() if k not in views})
    return Dataset.from_frames(about or About("By hand", "live"), **frames)


def findings(results):
    report = outline(results)
    return [f"{f.headline} {f.detail}" for section in report.sections for f in section.findings]


def tables(results):
    """The report's tables by name, each as rows of the text that a reader sees."""
    return {
        table.name: [[cell.text for cell in row] for row in table.cells]
        for section in outline(results).sections
        for table in section.tables
    }
