"""`qosrec qos`: train, use, compare and serve predictors of network QoS."""

import click

from testbed.cli.qos import evaluate, models, serve

COMMANDS: list[click.Command] = [
    click.Group(
        "qos",
        commands=[*models.COMMANDS, evaluate.evaluate, serve.serve],
        help="Predict response time and throughput for users and services.",
    )
]
