"""The dashboard's password. There is no default: until one is set, nobody can log in."""

from werkzeug.security import generate_password_hash

from analysis.outputs import gitignore, replacing
from analysis.outputs.places import PRIVATE_IN_A_STUDY
from testbed.errors import StudyError
from testbed.study.folder import Study

FILE_NAME = "dashboard.password"
SHORTEST = 10


def set_password(study: Study, password: str) -> None:
    if len(password) < SHORTEST:
        raise StudyError(f"The password needs at least {SHORTEST} characters.")
    gitignore.ignore(study.root, PRIVATE_IN_A_STUDY)
    with replacing(study.root / FILE_NAME, private=True) as partial:
        partial.write_text(generate_password_hash(password))


def password_hash(study: Study) -> str | None:
    path = study.root / FILE_NAME
    return path.read_text().strip() if path.exists() else None
