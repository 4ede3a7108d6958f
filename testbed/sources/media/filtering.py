"""Runs frames through a chain of FFmpeg's filters."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import av

from testbed.sources.media.pictures import Chain


class Filters:
    """`chain_for` is asked again whenever the frames change in form, as a broadcast's may."""

    def __init__(self, chain_for: Callable[[Any], Chain]) -> None:
        self._chain_for = chain_for
        self._graph: av.filter.Graph | None = None
        self._form: dict[str, str] = {}

    def push(self, frame: Any) -> Iterator[Any]:
        """The frames that are ready. None gives the last ones."""
        form = _form_of(frame) if frame else {}
        if self._graph and form != self._form:
            yield from _pushed(self._graph, None)
            self._graph = None
        if frame:
            self._graph, self._form = self._graph or self._new_graph(frame, form), form
            yield from _pushed(self._graph, frame)

    def _new_graph(self, frame: Any, form: dict[str, str]) -> av.filter.Graph:
        graph = av.filter.Graph()
        buffer = "buffer" if isinstance(frame, av.VideoFrame) else "abuffer"
        nodes = [graph.add(buffer, None, time_base=str(frame.time_base), **form)]
        nodes += [graph.add(name, options or None) for name, options in self._chain_for(frame)]
        graph.link_nodes(*nodes, graph.add(f"{buffer}sink")).configure()
        return graph


def _form_of(frame: Any) -> dict[str, str]:
    if isinstance(frame, av.VideoFrame):
        return {
            "video_size": f"{frame.width}x{frame.height}",
            "pix_fmt": frame.format.name,
            "colorspace": str(frame.colorspace),
            "range": str(frame.color_range),
        }
    return {
        "sample_rate": str(frame.rate),
        "sample_fmt": frame.format.name,
        "channel_layout": frame.layout.name,
    }


def _pushed(graph: av.filter.Graph, frame: Any) -> Iterator[Any]:
    graph.push(frame)
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.pull()
