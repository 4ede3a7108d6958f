import pytest

from tests.predictor.networks import made_up_frames


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """A user's folder of measurements.csv, users.csv and services.csv."""
    folder = tmp_path_factory.mktemp("tables")
    for name, frame in zip(("measurements", "users", "services"), made_up_frames(), strict=True):
        frame.write_csv(folder / f"{name}.csv")
    return folder
