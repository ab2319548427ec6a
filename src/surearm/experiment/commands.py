"""What a user can do to an experiment. Each command checks, then records events, inside one of the journal's steps."""

import re
from collections.abc import Sequence
from numbers import Integral
from time import time
from typing import Any, NamedTuple

from surearm.certificate.decide import conclude
from surearm.certificate.rejection import rejects_at_any_time
from surearm.core.state import Run
from surearm.engine.rounds import has_run_out, out_of_budget
from surearm.errors import InputError
from surearm.experiment import judging
from surearm.experiment.events import (
    Asked,
    Closed,
    Dropped,
    Finished,
    Observations,
    Retracted,
    Shown,
    Told,
    key_of,
    sheet_of,
    standing_tells,
)
from surearm.experiment.journal import Journal
from surearm.experiment.state import State
from surearm.limits import MAX_BUDGET

_MOST = 1000 * MAX_BUDGET
_MOST_EMPTY = 50  # rounds in a row, after which an experiment with no limit on rounds is taken to be abandoned
_NEARLY_ALL = 0.1  # a round is split otherwise, not cut short, if other arms made up all but this of what is owed
_NEAR = 0.85  # of the bar in force: a look that falls shorter is not worth a calibration, and the experiment goes on


class Receipt(NamedTuple):
    """What a tell did. `key` retracts it. `repeated` means that it was told before, and had no effect now."""

    key: str | None
    observations: int
    round: int
    repeated: bool = False

    def __str__(self) -> str:
        if self.repeated:
            return f"Already recorded under the key '{self.key}', so this had no effect. A new key records it again."
        if not self.observations:
            return "There were no new observations, so nothing was recorded."
        count = f"{self.observations:,} observation{'s' if self.observations > 1 else ''}"
        return f"Recorded {count}, up to round {self.round}, under the key '{self.key}'."


def ask(journal: Journal, *, unseen: bool = False) -> dict[str, int]:
    """What is owed. If that is nothing, close the open round, and issue another unless that ends the experiment.

    A day stays open, and asks for what it did, until it is closed. With `unseen`, nobody gets to serve its shares.
    """
    state = journal.state
    if state.progress.finished:
        return {}
    if state.progress.open:
        if state.run.daily:
            if state.progress.unseen and not unseen:
                journal.record(Shown(state.run.round, time()))
            return {arm: n for arm, n in issued(state).items() if n}
        if state.run.owed:
            return state.owed()
        if state.may_end_here():
            close(journal)
    else:
        _decide(journal)
    state = journal.state
    if state.progress.finished:
        return {}
    number = state.run.round + 1
    asks = state.proposal() if state.design.items is None else _within_the_test_set(state)
    if not asks:
        _finish(journal, number - 1)
        return {}
    journal.record(Asked(number, time(), asks, state.run.last, unseen and bool(state.progress.days)))
    return dict(asks) if len(asks) == 1 else state.owed()


def issued(state: State, asks: Sequence[Sequence[Any]] | None = None) -> dict[str, int]:
    """A request as it was issued, by default the latest: every arm in the design's order."""
    counts = dict.fromkeys(state.design.arms, 0)
    for arm, n in state.progress.asks if asks is None else asks:
        counts[arm] = 0 if asks is None and state.is_dropped(state.rows[arm]) else n
    if not any(counts.values()):  # the day's arms were all dropped, and its traffic must go somewhere
        return {arm: int(not state.is_dropped(row)) for arm, row in state.rows.items()}
    return counts


def _within_the_test_set(state: State) -> list[tuple[str, int]]:
    """The engine takes every arm to have the first items of the shuffle. Failures and items told unasked undo that."""
    design, proposal = state.design, dict(state.proposal())
    due = state.grades.todo(state.catalogue, {arm: n for arm, n in proposal.items() if arm != design.control})
    left = (state.run.funds - state.run.paid) * design.price_unit
    while due:
        asks = {arm: len(items) for arm, items in due.items()}
        if design.control is not None and (lacking := state.grades.lacking(due)):
            asks[design.control] = len(lacking)
        over = sum(design.price(arm) * n for arm, n in asks.items()) - left
        if over <= 1e-12 * left:
            return list(asks.items())
        arm = max(due, key=asks.__getitem__)
        del due[arm][-max(1, int(over / (design.price(arm) + design.price(design.control or arm)))) :]
        due = {arm: items for arm, items in due.items() if items}
    return []


def close(journal: Journal) -> None:
    state = journal.state
    planned = None
    if state.run.owed and not state.run.daily:
        short = sum(told - asked for asked, told in state.counts().values()) < -_NEARLY_ALL * state.run.owed
        planned = {arm: state.arms[state.rows[arm]].count + n * short for arm, n in state.owed().items()}
    journal.record(Closed(state.run.round, time(), planned))
    _decide(journal)


def _decide(journal: Journal) -> None:
    """Between rounds: finish if nothing is left to ask, if nothing is within reach, or if a certificate is earned."""
    state = journal.state
    run = state.run
    refit = run.stop_early and run.rounds and state.traffic.departed
    if not (run.finished or refit or out_of_budget(run)):
        return
    rejected = run.hopeless and state.engine.decision.rejected  # which must also hold once order is allowed for
    hopeless = rejects_at_any_time(judging.weighed(journal.current())) if rejected else run.hopeless
    if hopeless or has_run_out(state.engine) or _judge(journal, _NEAR * state.engine.decision.bar):
        _finish(journal, run.round, hopeless=hopeless)


def _judge(journal: Journal, least: float) -> bool:
    """Whether to stop for a certificate. Evidence over `least` gets the bar that it needs, if that is not in force."""
    state = journal.current()
    engine = judging.weighed(state)
    if engine.decision.evidence > least and (calibration := judging.new_calibration(state)):
        journal.record(calibration)
        engine.decision.bar = calibration.bar
    return conclude(engine) and engine.decision.settled


def _finish(journal: Journal, number: int, *, hopeless: bool = False, unspent: int = 0) -> None:
    state = journal.state
    planned = state.corrections.planned or None
    if state.run.daily:  # so that each arm's last figures may come in late
        planned = {arm: state.arms[row].count for arm, row in state.rows.items()}
    journal.record(Finished(number, time(), hopeless, planned, unspent))
    settle(journal)


def settle(journal: Journal) -> None:
    """After a change: close the last round if it is complete, so that nobody can add to it until the verdict suits;
    and once the experiment has finished, keep its bar true to what happened."""
    state = journal.state
    run = state.run
    if state.progress.finished:
        if judging.bar_is_outdated(state):
            _judge(journal, 0.0)
    elif run.owed == 0 and is_ending(run):
        close(journal) if state.progress.open else _decide(journal)


def advance(journal: Journal) -> int:
    """With no round open, the next one passes empty."""
    if not journal.state.progress.open and not ask(journal, unseen=True):
        return 0
    unused = journal.state.run.owed
    close(journal)
    if not journal.state.run.rounds and journal.state.progress.empty >= _MOST_EMPTY:
        finish(journal)
    return unused


def open_day(journal: Journal, day: int) -> None:
    """Move on to this day, or to the end if that comes first. Days that nobody asked for keep the shares in force."""
    while day > journal.state.run.round and not journal.state.progress.finished:
        close(journal) if journal.state.progress.open else ask(journal, unseen=True)


def close_days(journal: Journal, day: int) -> int:
    """Close every day up to this one that is not closed yet."""
    open_day(journal, day)
    return advance(journal) if journal.state.is_open(day) else 0


def finish(journal: Journal) -> None:
    owed = 0 if journal.state.run.daily else journal.state.run.owed  # which closing keeps count of
    if journal.state.progress.open:
        close(journal)
    if not journal.state.progress.finished:
        run = journal.state.run
        _finish(journal, run.round, unspent=max(1, run.budget - run.spent - owed))


def checked_key(key: Any) -> str:
    text = str(key)
    if not isinstance(key, str | Integral) or not 0 < len(text) <= 200 or re.fullmatch(r"auto:\d+", text):
        raise InputError(f"a key is text of 1 to 200 characters, and not like 'auto:12'; not {key!r}")
    return text


def earlier(journal: Journal, key: str, digest: str) -> Receipt | None:
    """The receipt for a retry, if this is one."""
    found = journal.find(key)
    if key in journal.state.corrections.retracted:
        raise InputError(f"the tell with the key {key!r} was retracted; use a new key")
    if found and found.digest != digest:
        raise InputError(f"the key {key!r} was already used for other values; use a new key")
    return Receipt(key, 0, found.round, repeated=True) if found else None


def tell(journal: Journal, told: Told, *, restating: bool = False) -> Receipt:
    """Record a tell in its round, where round 0 stands for the open one. `settle` comes next."""
    state, groups = journal.state, told.groups
    total = groups[0].moments[0].n if len(groups) == 1 else sum(group.n for group in groups)
    if not total:
        return Receipt(None, 0, state.run.round)
    if state.run.spent + total > _MOST:
        raise InputError(f"that makes more than {_MOST:,} observations, which is past the limit")
    if groups[0].items is not None:
        _refuse_held_items(state, groups)
    if not told.round and state.progress.open:
        told.round = state.run.round
    else:
        told.round = reach(journal, told.round or None)
        state = journal.state
    run = state.run
    for join in state.joins if told.round <= run.joined else ():
        if told.round < join.first and any(group.arm == join.arm for group in groups):
            word = "day" if run.daily else "round"
            raise InputError(
                f"arm {join.arm!r} joined in {word} {join.first}, so it has no data of {word} {told.round}"
            )
    if (not (restating and run.daily)) if state.progress.finished else is_ending(run):
        _mark_unasked(state, told)
    journal.record(told)
    key = told.key or told.of or f"auto:{journal.state.events}"
    return tuple.__new__(Receipt, (key, total, told.round, False))  # twice as fast as Receipt(...)


def replace(journal: Journal, told: Told) -> Receipt:
    """Record one arm's tell in place of all that the arm has in that round."""
    told.round = reach(journal, told.round or None)
    told.replaces = retract(journal, None, [(told.round, told.groups[0].arm)]) > 0
    return tell(journal, told, restating=True)


def is_ending(run: Run) -> bool:
    """Whether the open round is the last, and closes by itself once it is complete."""
    return (run.last or (run.spent + 1 >= run.budget and out_of_budget(run))) and not run.daily


def _refuse_held_items(state: State, groups: Sequence[Observations]) -> None:
    for group in groups:
        for item in group.items or ():
            if state.grades.has(group.arm, item):
                raise InputError(
                    f"arm {group.arm!r} already has item {item!r}. Tell all its epochs together, or correct it with "
                    "replace (--replace)"
                )


def reach(journal: Journal, number: int | None) -> int:
    """Return the round named, by default the open one. It may be the next if nothing is owed, or any later day."""
    state = journal.state
    if number is None:
        if not state.progress.open and not ask(journal, unseen=True):
            raise InputError("the experiment has finished; to record a correction, name the round that it belongs to")
        return journal.state.run.round
    if state.run.daily and number <= state.run.rounds:
        open_day(journal, number)
    elif not state.run.daily and number == state.run.round + 1:
        ask(journal)
    state = journal.state
    if number > state.run.round:
        word, stage = "day" if state.run.daily else "round", "finished after" if state.progress.finished else "is at"
        raise InputError(f"{word} {number} has not been issued: the experiment {stage} {word} {state.run.round}")
    return number


def _mark_unasked(state: State, told: Told) -> None:
    """Sort the arms that have had their turn into those that make up for missing data, and excess."""
    arms = {name: state.arms[state.rows[name]] for name in (group.arm for group in told.groups)}
    unasked = [name for name, arm in arms.items() if not state.is_open(told.round) or arm.told >= max(1, arm.asked)]
    told.awaited = tuple(name for name in unasked if name in state.corrections.awaited)
    told.excess = tuple(name for name in unasked if name not in state.corrections.awaited)


def retract(journal: Journal, key: str | None, cells: Sequence[tuple[int, str]] = ()) -> int:
    """Withdraw the tell with this key; or these rounds of these arms, from that sheet or from all tells."""
    events, state, wanted = journal.events(), journal.state, set(cells)
    if not cells and not any(isinstance(e, Told) and key_of(number, e) == key for number, e in enumerate(events, 1)):
        raise InputError(f"no tell has the key {key!r}; `export` lists the keys")
    owner = sheet_of if cells else key_of
    hit = [
        (told, group)
        for number, told in standing_tells(events)
        if key in (None, owner(number, told))
        for group in told.groups
        if not cells or (told.round, group.arm) in wanted
    ]
    if not hit:
        return 0
    # Once all is over, a tell can be replaced once. Replacing the replacement would be one more look, without end.
    awaited = {
        (told.round, group.arm)
        for told, group in hit
        if not state.is_open(told.round) and not (cells and state.run.daily)
        if not state.progress.finished or group.arm not in (*told.awaited, *told.excess)
    }
    n = sum(group.n for _, group in hit)
    certified = certified_arm(journal) if state.progress.finished and not state.run.daily else None
    withdrawn = sorted({(told.round, group.arm) for told, group in hit}) if cells else ()
    journal.record(Retracted(state.run.round, time(), key, n, sorted(arm for _, arm in awaited), withdrawn, certified))
    return n


def certified_arm(journal: Journal) -> str | None:
    passed = judging.judge(journal).passed
    return journal.state.names[passed[0]] if passed else None


def drop(journal: Journal, arm: str) -> None:
    state = journal.state
    if arm == journal.design.control:
        raise InputError(f"{arm!r} is the control, which every comparison needs")
    if not state.is_dropped(state.rows[arm]):
        if sum(not state.is_dropped(row) for row in range(state.run.arms)) == 1:
            raise InputError(f"{arm!r} is the last arm left, and cannot be dropped")
        journal.record(Dropped(state.run.round, time(), arm))
        settle(journal)
