"""The dashboard's password. There is no default: until one is set, nobody can log in."""

from werkzeug.security import generate_password_hash

from testbed.errors import StudyError
from testbed.files import replacing
from testbed.study.folder import Study

FILE_NAME = "dashboard.password"
SHORTEST = 10


def set_password(study: Study, password: str) -> None:
    if len(password) < SHORTEST:
        raise StudyError(f"The password needs at least {SHORTEST} characters.")
    with replacing(study.root / FILE_NAME) as partial:
        partial.touch(mode=0o600)
        partial.write_text(generate_password_hash(password))


def password_hash(study: Study) -> str | None:
    path = study.root / FILE_NAME
    return path.read_text().strip() if path.exists() else None
