"""Advancing several generators at once, for work whose results are too large to send or to keep."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
_AT_ONCE = 4  # fixed, so that the order is the same for any number of threads


def side_by_side(streams: Iterable[Iterator[Item]], threads: int) -> Iterator[Item]:
    """An item of each stream in turn. Threads make the next ones while the caller uses the last."""
    with ThreadPoolExecutor(threads) as pool:

        def ask(stream: Iterator[Item]) -> Callable[[], Item | None]:
            fetch = partial(next, stream, None)
            return pool.submit(fetch).result if threads > 1 else fetch

        unstarted = iter(streams)
        asked = deque((each, ask(each)) for each in itertools.islice(unstarted, _AT_ONCE))
        while asked:
            stream, answer = asked.popleft()
            if (item := answer()) is None:
                asked.extend((each, ask(each)) for each in itertools.islice(unstarted, 1))
            else:
                asked.append((stream, ask(stream)))
                yield item
