"""Keeping the host and the device busy at the same time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

_THREADS = 2


def ahead[Item](
    items: Iterable[Item], count: int, paused: Callable[[], bool] = lambda: False
) -> Iterator[Item]:
    """The items, each given only when `count` later ones have been made.

    JAX works in the background, so the device computes those while the host reads this one.
    Nothing is held back while the source is `paused`, or after it has failed.
    """
    queue: deque[Item] = deque()
    try:
        for item in items:
            queue.append(item)
            while len(queue) > (0 if paused() else count):
                yield queue.popleft()
    except Exception:
        yield from queue
        raise
    yield from queue


def in_background[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], paused: Callable[[], bool]
) -> Iterator[Result]:
    """`map`, with the next results made in other threads. The caller's thread reads `items`."""
    with ThreadPoolExecutor(_THREADS) as pool:
        for future in ahead((pool.submit(work, item) for item in items), _THREADS, paused):
            yield future.result()
