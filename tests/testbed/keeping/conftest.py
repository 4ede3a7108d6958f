import os

import pytest

from testbed.store.database import open_database
from testbed.study.folder import Study
from tests.studies import Participant, app_of, write_study


@pytest.fixture(autouse=True)
def usual_umask():
    """Under a stricter one, every file would be private whatever the code did."""
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="session")
def live_study():
    """Makes a study as `serve` starts one, in which `people` have then finished."""

    def make(folder, people=("ann", "bo"), **settings):
        defaults = {"session": {"views": 2}, "recruitment": {"id_parameter": "id"}}
        write_study(folder, **defaults | settings)
        with open_database(Study.open(folder)), app_of(folder) as app:
            for name in people:
                Participant(app, f"/?id={name}").start().rate(comment=f"{name} wrote").finish()
        return folder

    return make
