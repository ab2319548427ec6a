"""What an experiment does, alike in memory, on SQLite and on PostgreSQL."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from experiment.helpers import design, events, finish, noise, obey, told

import surearm as sa


def test_ask_repeats_and_shrinks_to_what_is_owed(start):
    exp = start(design(rounds=4))
    assert (exp.round, exp.done) == (0, False)
    assert exp.ask() == exp.ask() == exp.again().ask() == {"a": 100, "b": 100, "c": 100}
    told(exp, "a", 100, 0)
    told(exp, "b", 75, 0)
    assert exp.ask() == exp.result().owed == {"b": 25, "c": 100}
    assert exp.shares() == dict.fromkeys("abc", 1 / 3)
    assert len(events(exp, "round")) == 1


def test_the_last_round_closes_by_itself_and_nothing_more_is_asked(start):
    exp = start(design(rounds=4))
    result = finish(exp, b=0.3)
    assert (result.arm, result.certified, result.spent, result.round) == ("b", True, 900, 4)
    before = exp.export()
    assert exp.ask() == exp.shares() == {}
    assert exp.advance() == 0
    with pytest.raises(sa.InputError, match="finished"):
        exp.tell("a", 1.0)
    assert exp.export() == before
    assert exp.again().result().to_dict() == result.to_dict()


def test_no_certificate_before_the_last_round_closes(start):
    exp = start(design(rounds=2))
    obey(exp, a=5)
    assert (exp.result().posterior_success, exp.result().certified) == (True, False)


@pytest.mark.parametrize("values", [math.nan, [1, math.inf], ["1", 2], [1, None], [[1, 2], [3, 4]], {1: 2}, 1e81, 1j])
def test_bad_values_record_nothing(start, values):
    exp = start(design())
    with pytest.raises(sa.InputError, match="arm 'b'"):
        exp.tell("b", values)
    assert exp.export()["log"] == []
    exp.tell("b", [1, 2])
    assert exp.again().result().counts == {"a": 0, "b": 2, "c": 0}


def test_advance_returns_the_unused_budget_to_later_rounds(start):
    exp = start(design(rounds=3))
    told(exp, "a", 100, 0.1)
    told(exp, "b", 40, 0)
    assert "'b' 60, 'c' 100" in " ".join(str(exp.result()).split())
    assert exp.advance() == 160
    assert finish(exp.again()).spent == 900


def test_advancing_the_last_round_fixes_the_verdict(start):
    exp = start(design(rounds=1))
    told(exp, "a", 290, 0.2)
    assert exp.advance() == 610
    result = exp.again().result()
    assert (result.done, result.certified, result.spent) == (True, True, 290)


def test_later_rounds_absorb_a_surplus(start):
    exp = start(design(rounds=3))
    told(exp, "a", 350, 0)
    assert finish(exp).spent == 900


def test_keys(start):
    exp = start(design())
    assert exp.tell("a", [1, 2], key="k") == ("k", 2, 1, False)
    retry = exp.again().tell("a", [1, 2], key="k")
    assert retry.repeated
    assert "no effect" in str(retry)
    for arm, values in [("a", [1, 3]), ("b", [1, 2])]:
        with pytest.raises(sa.InputError, match="other values"):
            exp.tell(arm, values, key="k")
    assert exp.result().spent == 2


def test_a_retry_of_the_last_tell_is_no_error(start):
    exp = start(design(["a"], 2, rounds=1))
    exp.tell("a", [1, 2], key=7)
    assert exp.done
    assert exp.tell("a", [1, 2], key=7).repeated


def test_retract_leaves_a_trace_and_the_past(start):
    exp = start(design(rounds=3))
    told(exp, "a", 100, 9, key="wrong")
    unkeyed = told(exp, "b", 100, 0.1)
    obey(exp)
    second = exp.ask()
    assert (exp.retract("wrong"), exp.retract("wrong")) == (100, 0)
    result = exp.again().result()
    assert (result.arm, result.counts["a"], result.owed) == ("b", 0, second)
    assert "Tells retracted: 1, with 100 observations" in " ".join(result.warnings)
    assert exp.retract(unkeyed.key) == 100
    assert (len(events(exp, "tell")), len(events(exp, "retract"))) == (3, 2)
    with pytest.raises(sa.InputError, match="no tell has the key"):
        exp.retract("never")
    with pytest.raises(sa.InputError, match="was retracted"):
        told(exp, "a", 100, 9, key="wrong")


@pytest.mark.parametrize("control", [None, "c"])
def test_late_data_counts_in_its_own_round(start, control):
    late, timely = (start(design(rounds=3, control=control, rule="uniform")) for _ in range(2))
    first = late.ask()
    obey(timely, a=0.3, b=0.1, c=-0.1)
    told(late, "b", first["b"], 0.1)
    told(late, "c", first["c"], -0.1)
    late.advance()
    second = late.ask()
    assert "Sample-ratio mismatch in round 1" in late.result().warnings[0]
    told(late, "a", first["a"], 0.3, round=1)
    assert late.ask() == second
    result = late.again().result()
    assert result.arms == timely.result().arms
    assert (result.arm, result.warnings) == ("a", ())


def test_a_round_that_was_not_issued_is_refused(start):
    exp = start(design(rounds=3))
    exp.ask()
    for number in (0, 2, 9, 1.5, "1"):
        with pytest.raises(sa.InputError, match="round"):
            exp.tell("a", 1.0, round=number)
    obey(exp)
    assert exp.tell("a", 1.0, round=2).round == 2


def test_a_refused_tell_does_not_close_the_round(start):
    exp = start(design(rounds=3, stop_early=True))
    obey(exp, a=5)
    before = exp.export()
    with pytest.raises(sa.InputError, match="round 2"):
        exp.tell("a", 1.0, round=2)
    assert exp.export() == before
    assert not exp.done


@pytest.mark.parametrize("between_rounds", [False, True])
def test_a_dropped_arm_is_neither_asked_nor_recommended(start, between_rounds):
    exp = start(design(rounds=4))
    obey(exp, a=9, b=0.3)
    if between_rounds:
        exp.advance()
    exp.drop("a")
    exp.drop("a")
    result = finish(exp.again(), b=0.3)
    assert (result.arm, result.counts["a"], result.spent) == ("b", 100, 900)
    assert len(events(exp, "drop")) == 1


def test_the_control_and_the_last_arm_stay(start):
    exp = start(design(control="c"))
    exp.drop("a")
    for arm, reason in [("b", "last arm"), ("c", "control"), ("x", "unknown")]:
        with pytest.raises(sa.InputError, match=reason):
            exp.drop(arm)


def test_below(start):
    exp = start(design(["A", "B"], 8, target=5, direction="below", rounds=1))
    exp.tell("A", [1] * 4)
    exp.tell("B", [9] * 4)
    result = exp.again().result()
    assert (result.arm, result.certified, result.means) == ("A", True, {"A": 1, "B": 9})


def test_reading_is_never_stale(start):
    exp = start(design(["A", "B"]))
    exp.tell("A", 1)
    exp.tell("B", 0)
    first = exp.result()
    exp.tell("B", 10)
    second = exp.result()
    assert (first.arm, first.counts["B"], second.arm, second.counts["B"], second.means["B"]) == ("A", 1, "B", 2, 5)


def test_reopening_halfway_changes_nothing(start):
    seeded = design(budget=300, rule="thompson", rounds=6, seed=3)
    exp = start(seeded)
    for _ in range(3):
        for arm, n in exp.ask().items():
            exp.tell(arm, noise(arm, n, exp.result().counts[arm]))
    resumed, whole = sa.run(exp.again(), noise), sa.run(seeded, noise)
    assert (resumed.counts, resumed.verdict, resumed.score) == (whole.counts, whole.verdict, pytest.approx(whole.score))


def test_threads_share_an_experiment(start):
    exp = start(design())
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda i: exp.tell("a", float(i % 20), key=i % 20), range(60)))
    assert sum(receipt.observations for receipt in receipts) == exp.again().result().spent == 20


def test_hostile_names_and_keys_survive(start):
    names = ["<script>", "=1+1", "a; rm x", "[red]", "$x^$", "\x1b[2J", "nul\0", "\udc80", "日本"]
    exp = start(design(names))
    for value, name in enumerate(names):
        exp.tell(name, value, key=name)
    result = exp.again().result()
    assert result.means == {name: value for value, name in enumerate(names)}
    assert all(name in str(result) for name in names[:5])
    assert str(result).replace("\n", "").isprintable()
