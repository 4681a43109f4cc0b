"""Ordered, bounded streams over threads. With one thread nothing runs in the background."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MANY_THREADS = 4  # from here on one thread's stage would hold up the others, and so is split, at some cost in CPU time


def ordered_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def read_ahead(items: Iterator[T], threads: int) -> Generator[T, None, None]:
    """Produce the next items in a thread of their own while the caller works on this one."""
    if threads == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(2))
        while True:
            item = coming.popleft().result()
            if item is None:
                return
            coming.append(pool.submit(next, items, None))
            yield item
