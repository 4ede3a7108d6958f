"""The errors that the testbed raises for things a user can mend."""

from importlib.util import find_spec


class StudyError(ValueError):
    """A study, option or outside service that cannot be used. The message names the cause."""


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Say which optional install brings `module`, if it is missing."""
    if find_spec(module) is None:
        raise StudyError(
            f"{purpose} needs the '{extra}' extra. "
            f'Install it from the qosrec folder with: pip install ".[{extra}]"'
        )
