"""A user's own rule gets all that a built-in one does."""

import functools
import math
import subprocess
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numba
import numpy as np
import pytest
from rules.feeding import Feed, compiled, live, twin_seeds
from simulation.reference import allowance, assert_alike, assert_identical, papers

import surearm as sa
from surearm.core.draws import restart, uniform
from surearm.core.requests import request
from surearm.rules.steps import greedy_step
from surearm.simulation import compiler
from surearm.simulation.calibration import calibrate

if TYPE_CHECKING:
    from surearm.core.state import Arms, Run

MEANS = [0.4, 0.0, -0.2, -0.5]
VALUES = np.random.default_rng(0).normal(np.array(MEANS)[:, None], 1, (4, 120))


@sa.kernel
def bonus(n):
    return 1 / math.sqrt(n)


def hopeful(run, arm):
    return arm.effect + bonus(arm.count + arm.asked)


def coin(run, arms):
    """Everyone once, then five at a time for an arm drawn at random."""
    restart(run, 0, run.round)
    for i in range(run.arms if run.round == 0 else 0):
        request(run, arms, i, 1)
    request(run, arms, int(run.arms * uniform(run)), 5)


own = pytest.mark.parametrize(
    "rule", [sa.Rule("hopeful", index=hopeful), sa.Rule("coin", allocate=coin)], ids=["index", "allocate"]
)


@own
@pytest.mark.parametrize("options", [{}, {"rounds": 3}, {"batch": 20}, {"control": "1"}, {"model": sa.Gaussian()}])
def test_live_and_simulated_alike_within_the_design(rule, options):
    design = papers(4, 120, rule=rule, **options)
    seed, its_seed = twin_seeds(design)
    requests, result = live(design.replace(seed=its_seed), VALUES)
    assert compiled(design, VALUES, seed=seed)[0] == requests
    assert result.spent == 120
    assert len(requests) <= options.get("rounds", 120)
    assert all(sum(asked.values()) >= design.batch for asked in requests[:-1])
    assert design.control is None or all("1" in asked for asked in requests)


@own
def test_calibration_comparison_and_planning(rule):
    design = papers(4, 120, rule=rule, delta=0.1, false_rate=0.05)
    null = sa.simulate(design, [0] * 4, seed=1)
    assert 0.04 <= null.certified.value <= 0.05 + allowance(0.05, 10_000) < null.posterior_success.low
    assert_alike(sa.compare(design, MEANS, [rule, "uniform"], 2000)[rule.name], sa.simulate(design, MEANS, 2000, 1))
    plan = sa.plan(design.replace(false_rate=None, budget=None), MEANS, 0.8, reps=2000)
    assert plan.design.rule is rule
    assert sa.simulate(plan.design, MEANS, seed=1).certified_true.value == pytest.approx(0.8, abs=allowance(0.8, 2000))


@own
def test_stored_and_reopened(rule, tmp_path):
    design, path = papers(4, 120, rule=rule, seed=3), tmp_path / "exp.db"
    feed = Feed(design, VALUES)
    with sa.Experiment.create(path, design) as experiment:
        for _ in range(4):
            for arm, n in experiment.ask().items():
                experiment.tell(arm, feed(arm, n))
    with pytest.raises(sa.InputError, match=f"own rule, '{rule.name}'.*rule="):
        sa.Experiment.open(path)
    with pytest.raises(sa.InputError, match="not 'other'"):
        sa.Experiment.open(path, rule=sa.Rule("other"))
    with sa.Experiment.open(path, rule=rule) as experiment:
        result = sa.run(experiment, feed)
    assert feed.calls == [call for asked in live(design, VALUES)[0] for call in asked.items()]
    assert result.done


@own
def test_a_dropped_arm_is_not_asked_for_though_the_rule_never_checks(rule):
    experiment = sa.Experiment(papers(4, 120, rule=rule))
    experiment.drop("0")
    assert sa.run(experiment, Feed(experiment.design, VALUES)).counts["0"] == 0


def mean_counts(index):
    return sa.simulate(papers(4, 120, rule=sa.Rule("mine", index=index)), MEANS, 200).mean_counts.tolist()


def test_however_it_is_defined():
    def with_weight(weight):
        return lambda run, arm: arm.effect + weight / math.sqrt(arm.count + arm.asked)

    def with_default(run, arm, weights=(1.0, 2.0)):
        return arm.effect + weights[0] / math.sqrt(arm.count + arm.asked)

    expected = mean_counts(hopeful)
    assert mean_counts(with_weight(1.0)) == expected != mean_counts(with_weight(3.0))
    assert mean_counts(with_default) == mean_counts(numba.njit(hopeful)) == expected


def test_in_a_notebook_a_changed_constant_or_helper_takes_effect():
    cells = {}
    exec("W = 1.0\ndef more(n): return W / n**0.5\ndef index(run, arm): return arm.effect + more(arm.count)", cells)
    design = papers(4, 120, rule=sa.Rule("mine", index=cells["index"]), delta=0.1, false_rate=0.05)
    bars = set()
    for cell in ("", "W = 9.0", "def more(n): return 0.0"):
        exec(cell, cells)
        assert compiled(design, VALUES)[0] == live(design.replace(false_rate=None), VALUES)[0]
        bars.add(calibrate(design, reps=1000))
    assert len(bars) == 3


LAZY = """
lazy import math
lazy from math import sqrt
lazy from no_such_module import count
lazy import surearm as sa
lazy import {name} as module

def plain(n: Unknown) -> Unknown:
    return 1 / sqrt(n)

@sa.kernel
def marked(n: Unknown, top=1) -> Unknown:
    return top / math.sqrt(n)

def index(run: Unknown, arm: Unknown):
    return arm.effect + {bonus}(arm.count + arm.asked)
"""


@pytest.mark.parametrize("bonus", ["1 / math.sqrt", "1 / sqrt", "plain", "marked", "module.marked"])
def test_with_lazy_imports_and_annotations_for_a_type_checker(bonus, tmp_path, monkeypatch):
    (tmp_path / f"{tmp_path.name}.py").write_text(LAZY.format(name=tmp_path.name, bonus=bonus))
    monkeypatch.syspath_prepend(tmp_path)
    assert mean_counts(__import__(tmp_path.name).index) == mean_counts(hopeful)


def test_a_built_in_kernel_has_one_cache_key_whether_or_not_a_lazy_name_was_used():
    keys = []
    for use in ("", "pi"):
        module = {"__name__": "surearm.rules.example"}
        exec(compile(f"lazy from math import pi\ndef index(run, arm): return pi\n{use}", __file__, "exec"), module)
        keys.append(compiler._cache_key(module["index"], None))
    assert keys[0] == keys[1]


def test_declared_state_with_annotations_for_a_type_checker():
    @dataclass
    class Turn:
        seen: ClassVar[Run]
        arm: int = 0

    turn_of = sa.declare(Turn)

    def in_turn(run: Run, arms: Arms):
        request(run, arms, turn_of(run).arm, 10)
        turn_of(run).arm = (turn_of(run).arm + 1) % run.arms

    design = papers(4, 120, rule=sa.Rule("turns", allocate=in_turn))
    assert sa.simulate(design, MEANS, 10).mean_counts.tolist() == [30] * 4
    assert list(sa.run(design, Feed(design, VALUES)).counts.values()) == [30] * 4

    @dataclass
    class Unclear:
        arm: Run = 0

    with pytest.raises(sa.InputError, match="ints, floats or bools"):
        sa.declare(Unclear)


SCRIPT = """
import math, multiprocessing
from concurrent.futures import ProcessPoolExecutor
import surearm as sa

def hopeful(run, arm):
    return arm.effect + 1 / math.sqrt(arm.count + arm.asked)

if __name__ == "__main__":
    design = sa.Design(4, 120, model=sa.Gaussian(1), false_rate=None, rule=sa.Rule("mine", index=hopeful))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        print(sa.simulate(design, [0.4, 0.0, -0.2, -0.5], 200, executor=executor).mean_counts.tolist())
"""


@pytest.mark.slow
def test_in_a_script_that_uses_other_processes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == str(mean_counts(hopeful))


def test_greedy_steps_follow_its_own_index_in_simulation():
    design = papers(
        4,
        120,
        rule=sa.Rule("mine", index=lambda run, arm: -arm.count, allocate=lambda run, arms: greedy_step(run, arms, 0)),
    )
    simulation = sa.simulate(design, MEANS, 20)
    assert simulation.mean_counts.tolist() == [30] * 4
    assert_identical(simulation, sa.simulate(design, MEANS, 20, skip=False))


def endless(run, arm):
    return endless(run, arm)


@pytest.mark.parametrize(
    "index",
    [
        lambda run, arm: arm.no_such_field,
        lambda run, arm: float(open("weights").read()),  # noqa: SIM115
        lambda run, arm: np.zeros(3).sum(),
        lambda run, arm: "high",
        lambda run, arm: None,
        lambda arm: arm.score,
        functools.partial(hopeful),
        endless,
    ],
)
def test_one_that_cannot_be_compiled(index):
    with pytest.raises(sa.InputError, match="Numba cannot compile"):
        mean_counts(index)


@pytest.mark.parametrize(
    "parts",
    [
        {"index": lambda run, arm: 1 / (arm.count - arm.count)},
        {"index": lambda run, arm: math.sqrt(-1 - arm.count)},
        {"allocate": lambda run, arms: request(run, arms, run.arms, 1)},
        {"allocate": lambda run, arms: request(run, arms, 0, arms[10**9].count)},
    ],
)
def test_one_that_fails_stops_a_simulation_and_shows_where_in_a_run(parts, capfd):
    design = papers(4, 120, rule=sa.Rule("broken", **parts))
    with pytest.raises(sa.InputError, match="'broken' failed in a simulation"):
        sa.simulate(design, MEANS)
    assert "Exception ignored" not in capfd.readouterr().err
    with pytest.raises((ZeroDivisionError, ValueError, IndexError)):
        sa.run(design, Feed(design, VALUES))


def test_bad_rules_are_refused():
    for name, parts in [("", {}), (hopeful, {}), ("mine", {"index": 1}), ("mine", {"least_budget": 5})]:
        with pytest.raises(sa.InputError, match="needs a name"):
            sa.Rule(name, **parts)
    with pytest.raises(sa.InputError, match="built-in"):
        sa.Design(3, rule=sa.Rule("htg", index=hopeful))
