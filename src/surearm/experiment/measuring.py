"""An experiment as the runner sees it: what to measure, and where each call's outcome goes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from surearm.errors import InputError
from surearm.experiment import intake, steps
from surearm.experiment.experiment import Experiment
from surearm.experiment.numbering import Numbering


class Request(NamedTuple):
    round: int
    owed: dict[str, int]
    items: dict[str, list[Any]] | None  # with a test set, the ids as the user gave them


class Measuring:
    def __init__(self, experiment: Experiment) -> None:
        self._journal = experiment.journal

    def request(self) -> Request:
        """Ask. `owed` is empty once the experiment has finished."""
        journal = self._journal
        with journal.step(True, journal.durable_asks):
            owed = steps.ask(journal)
            return Request(journal.ledger.run.round, owed, None)

    def wanted(self, round: int, arm: str) -> bool:
        """Whether that round is still open and the arm not dropped."""
        ledger = self._journal.ledger
        return ledger.is_open(round) and not ledger.arms[ledger.rows[arm]].dropped

    def free_numbers(self, arm: str, held: Iterable[tuple[int, int]] = ()) -> Iterator[tuple[int, int]]:
        """The arm's free [start, end) stretches. `held` are the (start, n) of failures that are not logged yet."""
        ledger = self._journal.ledger
        numbering = Numbering({arm: ledger.numbering.taken.get(arm, [])}, {arm: ledger.numbering.scored.get(arm, 0)})
        for start, n in held:
            numbering.take(arm, start, n, scored=False)
        return numbering.free(arm, ledger.arms[ledger.rows[arm]].count)

    def record(
        self, round: int, arm: str, values: Any, n: int, *, start: int | None = None, items: list[Any] | None = None
    ) -> None:
        """Check one call's values and their count, and keep them. What another run has recorded is ignored."""
        journal = self._journal
        group = intake.of_values(journal.design, arm, values)
        if group[1] != n:
            raise InputError(f"the sampler was asked for {n:,} values of arm {arm!r} and returned {group[1]:,}")
        with journal.step(True):
            if start is None and n == 1 and journal.ledger.is_open(round):
                steps.tell_one(journal, arm, group[2])
            elif start is None:
                steps.tell(journal, {"groups": [group]}, None, round)
            elif not journal.ledger.numbering.is_taken(arm, start, n):
                steps.tell(journal, {"groups": [group], "start": start}, None, round)

    def record_failure(
        self, round: int, arm: str, n: int, message: str, *, start: int | None = None, items: list[Any] | None = None
    ) -> None:
        """Keep a failure. Its numbers or items are never asked for again."""
        failure = {"arm": arm, "n": n, "message": message} | ({} if start is None else {"start": start})
        with self._journal.step(True):
            self._journal.record("failure", round, failure)

    def progress(self) -> tuple[float, float]:
        """What is spent, and the budget."""
        run = self._journal.ledger.run
        return run.spent, run.budget

    def recover(self) -> None:
        """After an interrupt, which may have come in the middle of a step."""
        self._journal.mend()
