"""Keeping the host and the device busy at the same time."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The items, each given only when `count` later ones have been made.

    JAX works in the background, so the device computes those while the host reads this one.
    """
    queue: deque[Item] = deque()
    for item in items:
        queue.append(item)
        if len(queue) > count:
            yield queue.popleft()
    yield from queue
