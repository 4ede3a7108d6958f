"""A researcher's ABR rule, which runs in its bundle."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from testbed.study.own_code.bundle import Bundle
from testbed.study.own_code.loading import LoadedCode


@dataclass(frozen=True)
class BundledRule:
    """Nothing is loaded until it is asked: a server's workers never run the code."""

    bundle: Bundle

    @cached_property
    def code(self) -> LoadedCode:
        return self.bundle.load()

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        with self.code.running():
            yield self.code.target
