"""A progress bar on standard error, which shows only on a terminal, once work has taken a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lazy from tqdm import tqdm

_DELAY_SECONDS = 1.0
_showing = ContextVar("showing", default=False)


@contextmanager
def progress(label: str, total: float, *, steady: bool = True) -> Iterator[Callable[[float], object]]:
    """Yield a function to call with each amount done. Inside another bar's work, it shows nothing.

    Only work that goes at a steady pace is given an estimate of the time left.
    """
    if _showing.get() or sys.stderr is None or not sys.stderr.isatty():
        yield lambda done: None
        return
    layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}" + (", about {remaining} left" if steady else "")
    token = _showing.set(True)
    try:
        with tqdm(
            desc=label, total=total, delay=_DELAY_SECONDS, mininterval=0.2, leave=False, bar_format=layout
        ) as bar:
            yield bar.update
    finally:
        _showing.reset(token)
