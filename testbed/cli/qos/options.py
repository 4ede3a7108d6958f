"""Arguments and options that the qos commands share."""

from typing import Any

import click

from testbed.cli import options


class Density(click.ParamType):
    """A share, written 0.05 or 5%."""

    name = "density"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        try:
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            share = 0
        if not 0 < share <= 1:
            self.fail(f"{text!r} is not a share of the table, such as 0.05 or 5%.", param, ctx)
        return share


class Listed(click.ParamType):
    """Values with commas between them."""

    def __init__(self, item: click.ParamType) -> None:
        self._item, self.name = item, f"{item.name},..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [self._item.convert(part.strip(), param, ctx) for part in str(value).split(",")]


def joined(ctx: click.Context, param: click.Parameter, lists: tuple[list[Any], ...]) -> list[Any]:
    """Let a listed option also be repeated."""
    return [item for items in lists for item in items]


data = click.argument("data", type=options.EXISTING_PATH)
model_file = click.argument("model_path", metavar="MODEL", type=options.EXISTING_FILE)
users = click.option("--users", type=options.EXISTING_FILE, help="A table of users' attributes.")
services = click.option(
    "--services", type=options.EXISTING_FILE, help="A table of services' attributes."
)
metric = click.option(
    "--metric", type=click.Choice(["rt", "tp"]), help="Use this metric alone.  [default: both]"
)
