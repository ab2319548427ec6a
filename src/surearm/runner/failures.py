"""What follows when a call fails.

Nothing is recorded for it, so the experiment asks again. An item or number is given up once it keeps failing while its
arm works. An arm that has stopped working is tried sparingly, so that an outage uses up next to nothing.
"""

import sys
import time
from dataclasses import dataclass, field
from typing import Any

from surearm.display import paragraph
from surearm.errors import InputError
from surearm.experiment.leases import Call
from surearm.experiment.measuring import Measuring

_TRIES = 3
_ATTEMPTS = 12  # at least, before an arm that does not work stops the run
_PAUSE = 0.05  # seconds, at first
_PATIENCE = 4.0, 300.0  # an arm may fail for as long as the run had lasted, within these seconds
_GROWTH = 2**0.25  # of calls after each that worked. It outruns their shrinking until a ninth of them fail
_REPORTED = 5


@dataclass
class _Suspect:
    """An item or a number that has failed."""

    call: Call
    successes: int  # of its arm, when it first failed
    tries: int = 0
    message: str = ""
    kept: bool = True  # from other runs
    tried: bool = True  # in this request


@dataclass
class _Trouble:
    """An arm that has failed."""

    successes: int = 0
    in_a_row: int = 0  # failures since the last success that may be the arm's fault
    attempts: int = 0  # requests that ended in failure since then
    since: float = 0.0
    suspects: dict[Any, _Suspect] = field(default_factory=dict)
    held: list[tuple[Call, str]] = field(default_factory=list)  # logged once the arm works again


class Failures:
    """size: the most observations to put in a call, since one that raises loses them all.
    blocked: an arm seems not to work, so no further call should start before `pause`.
    """

    def __init__(self, measuring: Measuring, largest: int) -> None:
        self.size, self.blocked = float(largest), False
        self._measuring, self._largest = measuring, largest
        self._arms: dict[str, _Trouble] = {}
        self._latest: dict[str, BaseException] = {}  # the errors of this request
        self._ceiling, self._has_worked = float(largest), False
        self._began, self._reported = time.monotonic(), 0

    def held(self, arm: str) -> list[tuple[int, int]]:
        held = self._arms[arm].held if arm in self._arms else []
        return [(call.start, call.n) for call, _ in held if call.start is not None]

    def retries(self) -> list[Call]:
        """What has failed and stays with this run, which counts its tries."""
        return [each.call for trouble in self._arms.values() for each in trouble.suspects.values() if each.kept]

    def _let_go(self) -> None:
        """Of what may have failed by this run's own fault, and of what the request no longer called for."""
        for trouble in self._arms.values():
            doubtful = sum(each.successes == trouble.successes for each in trouble.suspects.values())
            for each in trouble.suspects.values():
                sound = each.successes < trouble.successes or (self._has_worked and doubtful < _TRIES)
                each.kept, each.tried = each.kept and sound and (each.tried or self.blocked), False

    def untried_first(self, arm: str, items: list[Any]) -> list[Any]:
        suspects = self._arms[arm].suspects if arm in self._arms else {}
        return sorted(items, key=lambda item: suspects[item].tries if item in suspects else 0)

    def worked(self, round_number: int, call: Call) -> None:
        self._has_worked = True
        if self.size < self._largest:
            self.size = min(self._largest, self.size * _GROWTH)
        if trouble := self._arms.get(call.arm):
            numbers = range(0) if call.start is None else range(call.start, call.start + call.n)
            for key in call.items or [key for key in trouble.suspects if key in numbers]:
                trouble.suspects.pop(key, None)
            trouble.successes += 1
            trouble.in_a_row = trouble.attempts = 0
            while trouble.held:
                self._log(round_number, *trouble.held.pop(0))

    def failed(self, round_number: int, call: Call, error: BaseException) -> None:
        trouble = self._arms.setdefault(call.arm, _Trouble())
        self._latest[call.arm], message = error, _message(error)
        if call.n > 1:
            self._ceiling = min(self._ceiling, max(1, call.n / 4))
            self.size = min(self.size, max(1, call.n / 4))
        if call.start is None and call.items is None:
            trouble.held.append((Call(call.arm, 1), message))
        elif call.n == 1:
            suspect = trouble.suspects.setdefault(_key(call), _Suspect(call, trouble.successes))
            suspect.tries, suspect.message, suspect.kept, suspect.tried = suspect.tries + 1, message, True, True
            if suspect.successes < trouble.successes:
                if suspect.tries >= _TRIES:
                    self._give_up(trouble, suspect)
                    self._log(round_number, call, message)
                return
        trouble.in_a_row += 1
        self.blocked |= trouble.in_a_row >= _TRIES
        self._reported += 1
        if self._reported <= _REPORTED:
            rest = " (Further retries are not reported.)" if self._reported == _REPORTED else ""
            print(paragraph(f"Failed, trying again: {_name(call)}: {message}{rest}"), file=sys.stderr)

    def pause(self, round_number: int) -> float:
        """Take stock once a request has been tried, and return the seconds to wait before asking again."""
        self._let_go()
        if not self._latest:
            return 0.0
        latest, self._latest, self.blocked = self._latest, {}, False
        self.size, self._ceiling = min(self.size, self._ceiling), self._largest
        return max(self._review(round_number, arm, error) for arm, error in latest.items())

    def _review(self, round_number: int, arm: str, error: BaseException) -> float:
        trouble, now = self._arms[arm], time.monotonic()
        if not trouble.in_a_row or not self._measuring.wanted(round_number, arm):
            return _PAUSE
        if not trouble.attempts:
            trouble.since = now
        trouble.attempts += 1
        patience = min(max(trouble.since - self._began, _PATIENCE[0]), _PATIENCE[1])
        if trouble.attempts >= _ATTEMPTS and now - trouble.since >= patience:
            raise InputError(
                f"arm {arm!r} keeps failing ({trouble.in_a_row:,} times in a row): {_message(error)}. What was "
                "measured is kept. Mend the cause or drop the arm, then run again"
            ) from error
        spent = [suspect for suspect in trouble.suspects.values() if suspect.tries >= _TRIES]
        if spent and trouble.attempts % _TRIES == 0:  # only another item can show whether the arm works
            self._give_up(trouble, suspect := spent[0])
            if suspect.call.items is None:
                trouble.held.append((suspect.call, suspect.message))
            else:
                self._log(round_number, suspect.call, suspect.message)
        return float(min(_PAUSE * 2 ** min(trouble.attempts - 1, 20), patience / 8))

    def _give_up(self, trouble: _Trouble, suspect: _Suspect) -> None:
        del trouble.suspects[_key(suspect.call)]
        print(paragraph(f"Failed, and not scored: {_name(suspect.call)}: {suspect.message}"), file=sys.stderr)

    def _log(self, round_number: int, call: Call, message: str) -> None:
        self._measuring.record_failure(round_number, call.arm, call.n, message, start=call.start, items=call.items)


def _key(call: Call) -> Any:
    return call.start if call.items is None else call.items[0]


def _name(call: Call) -> str:
    which = "" if call.start is None else f", number {call.start}"
    if call.items is not None:
        which = f", item {call.items[0]!r}"
    return f"arm '{call.arm}'{which}" + (f" and {call.n - 1:,} more" if which and call.n > 1 else "")


def _message(error: BaseException) -> str:
    return (str(error) or type(error).__name__)[:1000]
