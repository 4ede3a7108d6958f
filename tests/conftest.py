import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI has everything that a test may need, so there a skip means something is broken."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("QOSREC_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public datasets: set QOSREC_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def qosrec():
    """Run a command in this process, and check that it ends as expected with no traceback."""
    from click.testing import CliRunner

    from testbed.cli.main import main

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def dask_scheduler(tmp_path_factory):
    """The address of a real `dask scheduler` with two workers, on loopback."""
    pytest.importorskip("distributed", reason="needs the dask extra")
    from tests.processes import dask_cluster

    with dask_cluster(tmp_path_factory.mktemp("dask")) as address:
        yield address


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import find_pg_ctl, postgres_server

    pytest.importorskip("psycopg", reason="needs the postgres extra")
    if not find_pg_ctl():
        pytest.skip("needs PostgreSQL's pg_ctl")
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def server_settings(request):
    """The [server] table for a new, empty database of each kind."""
    if request.param == "sqlite":
        return {}
    return {"database": request.getfixturevalue("postgres").new_database()}


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A real video of 4 s, with sound."""
    from testbed.sources.demo.clips import write_clip

    path = tmp_path_factory.mktemp("media") / "clip.mp4"
    write_clip(path, "Balloons", "at noon", duration_s=4, seed=0)
    return path


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    from tests.processes import chromium_options

    return {**browser_type_launch_args, **chromium_options()}
