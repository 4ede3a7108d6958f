"""Every command, page and public function, on a usual input and on one ten times its size."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

import analysis
import predictor
import recommender
import testbed
from benchmarks.figures import run_qosrec
from benchmarks.store import PASSWORD
from testbed.store.database import open_database
from testbed.store.tables import sessions
from tests.studies import Participant, app_of, rating, served, write_study

VIDEOS, PARTICIPANTS, SIMULATED, MEASUREMENTS = 2000, 200, 10_000, 10_000
Timings = Iterator[tuple[str, float]]


def _seconds(action: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _write_measurements(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    user, service = rng.integers(100, size=count), rng.integers(count // 20, size=count)
    rt = np.exp(np.sin(user) + np.cos(service) + rng.normal(0, 0.3, count))
    pl.DataFrame(
        {"user": user, "service": service, "rt": rt, "tp": (1 + service % 9) / rt}
    ).write_csv(path)


def _commands(folder: Path, scale: int) -> Timings:
    study = write_study(folder / "study", videos=VIDEOS * scale)

    def timed(name: str, *arguments: object) -> tuple[str, float]:
        return f"`qosrec {name}`", run_qosrec(*name.split(), *arguments).seconds

    yield timed("init", folder / "new")
    yield timed("catalog build", study)
    yield timed("catalog check", study)
    start = time.perf_counter()
    with served(study, stdout=subprocess.DEVNULL) as (url, _):
        yield "`qosrec serve`, until ready", time.perf_counter() - start
        yield timed("bots", study, "--url", url, "--participants", PARTICIPANTS * scale)
    with open_database(testbed.Study.open(study)) as database, database.write() as connection:
        someone = connection.scalar(sessions.select().with_only_columns(sessions.c.public_id))
        connection.execute(sessions.update().values(kind="participant"))
    for name, out in (
        ("export", "dataset"),
        ("analyze", "report"),
        ("calibrate", "viewers.json"),
        ("payments", "pay.csv"),
        ("backup", "backup.zip"),
    ):
        yield timed(name, study, "--out", folder / out)
    yield timed("restore", folder / "backup.zip", folder / "restored")
    yield timed("password", study, "--password", PASSWORD)
    yield timed("entry open", study)
    yield timed("withdraw", study, someone, "--yes")
    yield timed("privacy", study)
    size, varied = ("--sessions", SIMULATED * scale), ("--vary", "arms.bfs.max_nudged=1,2,3,4")
    yield timed("simulate", study, *size, "--out", folder / "simulated")
    yield timed("sweep", study, *varied, *size, "--out", folder / "swept")
    yield timed("power", study)
    table, model = folder / "qos.csv", folder / "qos.model"
    _write_measurements(table, MEASUREMENTS * scale)
    yield timed("qos train", table, "--out", model)
    yield timed("qos predict", model, table, "--out", folder / "predicted.csv")
    yield timed("qos recommend", model, "1")
    yield timed(
        "qos evaluate", table, "--model", "uipcc,pmf", "--seed", 0, "--out", folder / "scores"
    )


def _pages(folder: Path) -> Timings:
    """Through the app, with no network between. Each is the median of 15 visits."""
    times: dict[str, list[float]] = {}

    def timed(name: str, action: Callable[[], object]) -> None:
        times.setdefault(name, []).append(_seconds(action))

    with app_of(folder / "study") as app:
        researcher = Participant(app, "/dashboard/").send(password=PASSWORD)
        for _ in range(15):
            p = Participant(app)
            timed("Consent page", lambda p=p: p.open("/"))
            timed("Consenting, and the instructions", lambda p=p: p.send(agree="yes"))
            timed("Going on to the first choices", p.send)
            timed("Choosing, and the watch page", lambda p=p: p.send(video=0))
            timed("A star", lambda p=p: p.send_events(p.batch(rating("qos", 3))))
            timed("Submitting, and the next watch page", p.rate)
            timed("Debrief page", p.finish().open)
            timed("Dashboard", lambda: researcher.open("/dashboard/"))
    return ((name, statistics.median(seconds)) for name, seconds in times.items())


def _functions(folder: Path, scale: int) -> Timings:
    size, rng = VIDEOS * scale, np.random.default_rng(0)
    catalog = recommender.generate_catalog(size)
    graph, trending, start = catalog.graph, np.arange(50), np.full(size, 1 / size)
    cached = recommender.popular_cache(catalog.views, 500)
    texts = [" ".join(f"w{word}" for word in words) for words in rng.zipf(1.3, (size, 12))]
    nudger = recommender.Recommender.build(recommender.Bfs(), graph, cached)
    model, data = (
        predictor.load_model(folder / "qos.model"),
        analysis.read_dataset(folder / "dataset"),
    )
    services = [str(service) for service in range(100 * scale)]
    prediction = model.predict(["1"] * len(services), services)
    study = testbed.Study.open(folder / "study")
    experiment = testbed.Experiment.of(study)
    calls = {
        "generate_catalog": lambda: recommender.generate_catalog(size),
        "related_by_text": lambda: recommender.related_by_text(texts),
        "paper_cache": lambda: recommender.paper_cache(graph, catalog.views, trending, 500),
        "nudger_cache": lambda: recommender.nudger_cache(graph, start, trending, 500),
        **{
            f"Recommender.build({policy.__name__}())": lambda policy=policy: (
                recommender.Recommender.build(policy(), graph, cached)
            )
            for policy in (recommender.Bfs, recommender.Myopic, recommender.Optimal)
        },
        "Recommender.slate": lambda: nudger.slate(7, [1, 2]),
        "session_demand": lambda: recommender.session_demand(nudger, start, np.ones(5), np.ones(5)),
        "rerank": lambda: recommender.rerank(services, np.full(len(services), 4), prediction),
        "playback_stars": lambda: recommender.playback_stars(
            200 * scale, [(9, 1)] * 5 * scale, [(4, 720, 2000)] * 50 * scale
        ),
        "stream": lambda: recommender.stream(200 * scale, [(20, 3000), (15, 400)]),
        "load_model": lambda: predictor.load_model(folder / "qos.model"),
        "Model.predict": lambda: model.predict(["1"] * len(services), services),
        "read_table": lambda: analysis.read_table(folder / "qos.csv", required=["rt"]).numbers(
            "rt"
        ),
        "read_dataset(...).views": lambda: analysis.read_dataset(folder / "dataset").views,
        "analyze": lambda: analysis.analyze(data),
        "calibrate": lambda: testbed.calibrate(data),
        "export_study": lambda: testbed.export_study(study, folder / "again"),
        "Experiment.run": lambda: experiment.run(SIMULATED * scale),
    }
    return ((f"`{name}`", _seconds(call, repeats=3)) for name, call in calls.items())


def _spelled(seconds: float) -> str:
    return (
        f"{seconds:.1f} s"
        if seconds >= 0.995
        else f"{1000 * seconds:.{2 if seconds < 0.1 else 3}g} ms"
    )


def main() -> None:
    columns = []
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            columns.append(
                dict(_commands(folder, scale))
                | dict(_pages(folder))
                | dict(_functions(folder, scale))
            )
    print("| Interface | Usual | Ten times the size |\n|---|---|---|")
    for name, usual in columns[0].items():
        print(f"| {name} | {_spelled(usual)} | {_spelled(columns[1][name])} |")


if __name__ == "__main__":
    main()
