"""What every table of the study file has in common."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Section(BaseModel):
    model_config = STRICT | ConfigDict(frozen=True)


Kind = TypeVar("Kind", bound=Section)
# A researcher's own function or class.
CODE_REFERENCE = r"^.+\.py:\w+$"
# For each of qosrec's names, the header or the position of its column in the user's table.
ColumnMap = dict[str, str | int] | None


def setting(default: Any, help: str, *, example: Any = None, **limits: Any) -> Any:
    """Declare a setting. `example` is what a new study file shows where there is no default."""
    return Field(default, description=help, examples=[example or default], **limits)


def with_settings(section: type[Kind], more: Mapping[str, tuple[Any, Any]]) -> type[Kind]:
    """Add settings by type and declaration: those made by code, and `class`, which is a keyword."""
    name = section.__name__.removeprefix("_")
    return create_model(name, __base__=section, __module__=section.__module__, **more)  # type: ignore[call-overload]
