"""The ways in which a user's function can be called, and what is made of its answer."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping, Sized
from functools import partial
from typing import Any

from surearm.design import Design
from surearm.errors import InputError, MeasurementError
from surearm.experiment.leases import Call

_LARGEST_BLOCK = 10_000_000


class Sampler:
    """A function of (arm, n) or (arm, n, start) or, for a design with a test set, of (arm, item) or (arm, items).

    read: turns the answer of a function that makes one observation a call into that observation.
    """

    def __init__(self, function: Callable[..., Any], design: Design, read: Callable[[Any], Any] | None = None) -> None:
        try:  # annotations may name what exists only for a type checker, so they stay text
            names = list(inspect.signature(function, annotation_format=Format.STRING).parameters)
        except ValueError:
            names = []
        test_set = design.items is not None
        if test_set and (names[1:2] == ["n"] or "start" in names[1:3]):
            raise InputError("the design has `items`, so the sampler must be a function of (arm, item) or (arm, items)")
        if not test_set and names[1:2] == ["item"]:
            raise InputError("the sampler takes an item, and the design has no test set: give it `items`")
        self._function, self._read = function, read
        self.units: dict[str, str] = getattr(read, "units", {})
        self.numbered = not test_set and "start" in names
        self._single = read is not None or (test_set and "items" not in names[:2])
        self.largest = 1 if self._single else _LARGEST_BLOCK
        self.batched = test_set and not self._single
        self._columns = design.columns

    def task(self, call: Call) -> Callable[[], Any]:
        if call.items is not None:
            return partial(self._function, call.arm, call.items[0] if self._single else list(call.items))
        if call.start is None:
            return partial(self._function, call.arm, call.n)
        return partial(self._function, call.arm, call.n, start=call.start)

    def outcomes(self, call: Call, answer: Any, error: BaseException | None) -> Iterator[tuple[Call, Any]]:
        """Yield the parts of a call, each with its values or its error. With an error, `answer` is what came first."""
        if error is not None:
            made = min(call.n, len(answer or ()))
            if made:
                yield from self.outcomes(call.part(0, made), answer, None)
            yield call.part(made, call.n - made), error
            return
        if self._read is not None:
            try:
                answer = self._read(answer)
            except MeasurementError as failure:
                yield call, failure
                return
        if self._single and (isinstance(answer, Mapping) or not _length(answer)):
            answer = [answer]
        if call.items is None:
            yield call, answer
        elif (rows := _rows(answer, call.n)) is None:
            yield call, answer  # which recording refuses, with the reason
        else:
            yield from self._by_item(call.arm, call.items, rows)

    def _by_item(self, arm: str, items: list[Any], rows: list[Any]) -> Iterator[tuple[Call, Any]]:
        errors = [self._error(row) for row in rows]
        if graded := [i for i, error in enumerate(errors) if error is None]:
            yield Call(arm, len(graded), None, [items[i] for i in graded]), [rows[i] for i in graded]
        yield from ((Call(arm, 1, None, [item]), e) for item, e in zip(items, errors, strict=True) if e is not None)

    def _error(self, row: Any) -> BaseException | None:
        """None, NaN or an exception in a grade's place stands for a failure of that item."""
        cells = [row[name] for name in self._columns if name in row] if isinstance(row, Mapping) else [row]
        for cell in cells:
            if isinstance(cell, BaseException):
                return cell
            if cell is None or (hasattr(cell, "real") and not _length(cell) and cell != cell):
                return MeasurementError(f"the sampler returned {cell} for it")
        return None


def _length(values: Any) -> int | None:
    """None for a single value."""
    listed = isinstance(values, Sized) and not isinstance(values, str) and getattr(values, "ndim", 1) > 0
    return len(values) if listed else None


def _rows(answer: Any, n: int) -> list[Any] | None:
    """An entry for each of the n observations, if the answer has them."""
    if hasattr(answer, "columns"):
        answer = {name: answer[name] for name in answer.columns}
    if not isinstance(answer, Mapping):
        return list(answer) if _length(answer) == n and not isinstance(answer, set) else None
    if not answer or any(_length(column) != n for column in answer.values()):
        return None
    return [dict(zip(answer, cells, strict=True)) for cells in zip(*answer.values(), strict=True)]
