"""Each command that has an --out, found in the command line itself, against what must stay."""

import resource
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager

import click
import pytest

from recommender.quality.model import default_model
from testbed.cli.main import main
from tests.analysis.generated import generate, save
from tests.analysis.rated_clips import write_ratings
from tests.files import contents
from tests.predictor.networks import made_up_frames, write_wsdream
from tests.processes import free_port, running, wait_for_page

# A valid call of each, but for its --out, in the folder that `world` makes. Each comes after
# those whose results it reads.
CALLS = {
    "export": "study",
    "payments": "study",
    "backup": "study",
    "simulate": "study --sessions 20 --workers 1",
    "power": "study --workers 1",
    "sweep": "study --vary session.slate=3,4 --sessions 20 --workers 1",
    "analyze": "ratings.csv",
    "calibrate": "pilot",
    "fit-quality": "rated",
    "fetch-logs": "--url {url}/cabaret.zip",
    "reproduce": "cabaret",
    "qos fetch": "--url {url}/wsdream.zip",
    "qos train": "measured --model service-mean",
    "qos predict": "results/qos-train pairs.csv",
    "qos evaluate": "measured --model service-mean --density 0.2 --seed 0 --workers 1",
}
# It needs the paper's own data to finish, so `world` stands in for its result.
NOT_RUN = "reproduce"
DOWNLOADS = ("fetch-logs", "qos fetch")


def with_an_out(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from with_an_out(command, (*words, name))
        elif any("--out" in option.opts for option in command.params):
            yield " ".join((*words, name))


COMMANDS = list(with_an_out(main))


class World:
    def __init__(self, root, url, qosrec):
        self.root, self.url, self.qosrec = root, url, qosrec

    def run(self, command, out, fails=False):
        words = f"{command} {CALLS[command]}".format(url=self.url).split()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.root)
            return self.qosrec(*words, "--out", out, fails=fails)

    def result(self, command):
        return self.root / "results" / command.replace(" ", "-")

    def inputs(self, command):
        given = [self.root / word for word in CALLS[command].split()]
        found = [p for path in given if path.exists() for p in (path, *path.glob("*.*"))]
        # A result may lie in a study's folder.
        return [path for path in found if path.name != "study"]

    def strangers(self, command):
        """A person's own files, under the very names that the command would write."""
        own, place = self.result(command), self.root / "mine" / command.replace(" ", "-")
        for file in [own] if own.is_file() else own.glob("[!.]*.*"):
            (place / file.relative_to(own)).parent.mkdir(parents=True, exist_ok=True)
            (place / file.relative_to(own)).write_text("My own notes.\n")
        return [place, self.root / "thesis.tex"]


@pytest.fixture(scope="module")
def world(tmp_path_factory, qosrec, live_study):
    root = tmp_path_factory.mktemp("world")
    arms = {"related": {}, "bfs": {"policy": "bfs"}}
    live_study(root / "study", arms=arms, simulation={"quitting": False})
    (root / "link").symlink_to(root / "study" / "study.db")
    (root / "thesis.tex").write_text("Three years of work.\n")
    (root / "ratings.csv").write_text("interest,qos,qoe\n1,2,1\n5,4,4\n3,3,3\n")
    (root / "pairs.csv").write_text("user,service\n" + "u1,s0\nu2,s1\n" * 100)
    save(generate(150), root / "pilot")
    write_ratings(root / "rated", default_model(), clips=30)
    for folder in ("measured", "cabaret/Logfiles"):
        (root / folder).mkdir(parents=True)
    made_up_frames()[0].write_csv(root / "measured" / "measurements.csv")
    (root / "cabaret" / "ratings_1-0.txt").write_text("1,2,3\n" * 500)
    (root / "cabaret" / "Logfiles" / "one.json").write_text("[]")
    write_wsdream(root / "wsdream", "1\t2\t3\n4\t5\t-1\n", "1\t2\t3\n4\t5\t-1\n")
    for name in ("cabaret", "wsdream"):
        shutil.make_archive(str(root / name), "zip", root, name)
    port = free_port()
    with running([sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", root, port]) as web:
        world = World(root, f"http://127.0.0.1:{port}", qosrec)
        wait_for_page(world.url, web)
        for command in CALLS:
            if command != NOT_RUN:
                world.run(command, world.result(command))
        world.result(NOT_RUN).mkdir()
        (world.result(NOT_RUN) / "reproduction.md").write_text("# Reproducing the paper\n")
        yield world


@pytest.mark.parametrize("command", COMMANDS)
def test_no_out_replaces_a_database_an_input_another_result_or_a_strangers_file(world, command):
    assert command in CALLS, "Add a call of the new command to CALLS."
    study = world.root / "study"
    others = [world.result(other) for other in CALLS if other != command]
    # A download is plain data with no mark on it, so a result may lie beside it.
    folders = set(map(world.result, DOWNLOADS))
    targets = [
        *(study / name for name in ("study.db", "study.db-wal", "secret.key", "versions")),
        world.root / "link",
        *world.inputs(command),
        *(other for other in others if other not in folders),
        *(min(other.glob("[!.]*.*")) for other in others if other.is_dir()),
        *world.strangers(command),
    ]
    before = contents(world.root)
    for target in targets:
        message = world.run(command, target, fails=True)
        assert contents(world.root) == before, target
        assert "Nothing was replaced" in message, target


@contextmanager
def files_limited_to(size):
    """The system then refuses longer files, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("command", [command for command in COMMANDS if command != NOT_RUN])
def test_a_full_disk_is_named_and_the_earlier_result_stays(world, command):
    out = world.result(command)
    largest = max(len(content) for content in contents(out).values() if content)
    # As a running server would, this keeps SQLite from having to make its side files anew.
    with closing(sqlite3.connect(world.root / "study" / "study.db")) as server:
        server.execute("SELECT * FROM sessions").fetchall()
        before = contents(out.parent)
        with files_limited_to(largest // 2):
            message = world.run(command, out, fails=True)
    assert contents(out.parent) == before
    assert f"no room to write {out}" in message


@pytest.mark.parametrize("file_format", ["parquet", "xlsx"])
def test_a_full_disk_is_named_in_every_format(world, qosrec, tmp_path, file_format):
    call = ["simulate", world.root / "study", "--sessions", 500, "--workers", 1, "--format"]
    with files_limited_to(8000):
        message = qosrec(*call, file_format, "--out", tmp_path / "new" / "out", fails=True)
    assert "no room to write" in message
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("command", [c for c in COMMANDS if c not in (NOT_RUN, "fit-quality")])
def test_a_result_with_no_receipt_as_from_the_first_release_is_replaced(world, command):
    out = world.result(command)
    names = contents(out).keys()
    for receipt in (out.with_name(f".{out.name}.qosrec"), out / ".qosrec"):
        if receipt.exists():
            receipt.unlink()
    for newer in out.glob("results.p*") if command == "sweep" else ():
        newer.unlink()
    if command == "payments":
        first = ["recruiter_id,completion_code,status,pay,views,minutes,started_at"]
        rows = [",".join(line.split(",")[:7]) for line in out.read_text().splitlines()[1:]]
        out.write_text("\n".join([*first, *rows, ""]))
    world.run(command, out)
    assert contents(out).keys() == names
