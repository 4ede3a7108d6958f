"""How much a cache holds: so many videos, or so many bytes."""

from typing import NamedTuple

import numpy as np


class Room(NamedTuple):
    """With `sizes`, each video takes its own share of the `capacity`. Without, each takes 1."""

    capacity: int
    sizes: np.ndarray = np.zeros(0, np.int64)

    @property
    def places(self) -> int:
        """About how many videos it holds."""
        if not len(self.sizes):
            return self.capacity
        return min(int(self.capacity / self.sizes.mean()), len(self.sizes))

    def sizes_of(self, videos: np.ndarray) -> np.ndarray:
        return self.sizes[videos] if len(self.sizes) else np.ones(len(videos), np.int64)

    def filled_from(self, ranked: np.ndarray) -> np.ndarray:
        """Take each of these videos in turn, if it still fits."""
        taken, left = [ranked[:0]], self.capacity
        while len(ranked := ranked[self.sizes_of(ranked) <= left]):
            used = self.sizes_of(ranked).cumsum()
            count = np.searchsorted(used, left, "right")
            taken.append(ranked[:count])
            ranked, left = ranked[count:], left - used[count - 1]
        return np.concatenate(taken)


def room_of(size: int | Room) -> Room:
    return size if isinstance(size, Room) else Room(size)
