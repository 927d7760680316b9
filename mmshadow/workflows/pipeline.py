"""Overlapping reading, the network and writing, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_background(
    work: Callable[[Item], Outcome], items: Iterable[Item], *, threads: int = 2
) -> Iterator[Outcome]:
    """`map` on threads, in order, and never more than a few items ahead."""
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def with_progress(items: Iterable[Item], total: int | None, label: str) -> Iterable[Item]:
    console = Console(stderr=True)
    return track(items, label, total, console=console, disable=not console.is_terminal)
