"""What every table of the study file has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


# For each of qosrec's names, the header or the position of its column in the user's table.
ColumnMap = dict[str, str | int] | None


def setting(default: Any, help: str, *, example: Any = None, **limits: Any) -> Any:
    """Declare a setting. `example` is what a new study file shows where there is no default."""
    return Field(default, description=help, examples=[example or default], **limits)
