"""An experiment opens whole in a release other than the one that stored it.

Each `format_N.db` holds generated data, written by that format's release. Never write one again: add a file.
"""

import json
import math
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from experiment.helpers import design, events, finish, noise, obey
from storage.helpers import unprivileged

import surearm as sa
from surearm.experiment import exports, journal
from surearm.rules import all_rules


@pytest.fixture
def format_1(sqlite_path):
    return shutil.copy(Path(__file__).with_name("format_1.db"), sqlite_path)


def test_a_running_experiment_of_format_1_goes_on(format_1):
    with sa.Experiment.open(format_1, name="running") as exp:
        result = exp.result()
        assert (exp.bar, result.round, result.arm, result.done) == (2.0100938603281975, 3, "b", False)
        assert (result.counts, exp.ask()) == ({"a": 104, "b": 210, "c": 2}, {"b": 90})
        assert result.means == pytest.approx({"a": -1 / 104, "b": 0.25, "c": -2})
        assert result.score == pytest.approx(210 * 0.25 / math.sqrt(211))
        assert result.to_dict() == sa.Experiment.load(exp.export()).result().to_dict()
        kinds = {row["kind"] for row in exports.rows(exp.export())}
        assert kinds == {"round", "close", "tell", "retracted", "retract", "drop", "failure"}
        assert exp.tell("a", [0.5, -1.5], key="by hand").repeated
        end = finish(exp, b=1)
        assert (end.certified, end.spent, end.counts["c"], len(events(exp, "round"))) == (True, 900, 2, 4)


def test_format_2_keeps_items_restated_days_and_assignments(sqlite_path):
    shutil.copy(Path(__file__).with_name("format_2.db"), sqlite_path)
    with sa.Experiment.open(sqlite_path, name="items") as exp:
        result = exp.result()
        assert (result.counts, result.spent) == ({"old": 6, "new": 6}, 12)
        assert result.means == pytest.approx({"old": 38 / 6, "new": 44 / 6})
        assert result.guardrails[0].mean == pytest.approx(300 + 38 / 6)
        assert exp.todo()["new"][:3] == ["q14", "q1", "q11"]
    with sa.Experiment.open(sqlite_path, name="days") as exp:
        assert (exp.round, exp.result().means) == (2, pytest.approx({"old": 0.09, "new": 0.12}))
        assert "".join(arm[0] for arm in exp.assign(list("hijklmnop"))) == "nnoooonoo"


@pytest.mark.parametrize("columns", [{}, {"round_column": "day"}])
def test_a_frame_told_in_format_1_is_known_again(columns):
    frame = pd.DataFrame({"arm": list("ab") * 6, "value": noise("a", 12, 0), "day": ["2026-01-05"] * 12})
    exp = sa.Experiment(design(rounds=3))
    key = exp.tell_table(frame, **columns).key
    exp.tell("a", 1.0)
    old = {**exp.export(), "surearm": 1}
    told = old["log"][1]["data"]
    told["marks"] = ["as format 1 knew a frame"]
    del told["sheet"]
    exp = sa.Experiment.load(old)
    assert exp.tell_table(frame, **columns)[::3] == (key, True)
    assert exp.result().spent == 13


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
@pytest.mark.parametrize(
    ("number", "name"),
    [(1, "running"), (1, "finished"), (2, "items"), (2, "days"), ("1_to_2", "tables"), (3, "tables")],
)
def test_a_read_only_file_reads_as_its_upgrade_does(number, name, sqlite_path):
    with sa.Experiment.open(
        shutil.copy(Path(__file__).with_name(f"format_{number}.db"), sqlite_path), name=name
    ) as exp:
        expected = exp.export(), exp.result().to_dict()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = Path(shutil.copy(Path(__file__).with_name(f"format_{number}.db"), folder))
        path.chmod(0o444)
        path.parent.chmod(0o755)
        with unprivileged(), sa.Experiment.open(path, name=name) as exp:
            assert (exp.export(), exp.result().to_dict()) == expected


def days_of_rows(first, last):
    """Twelve rows a day, as the fixtures were told them."""
    return pd.DataFrame(
        {"arm": "ab"[i % 2], "value": i * i * 37 % 101 / 10, "day": f"2026-01-{1 + i // 12:02}"}
        for i in range(12 * (first - 1), 12 * last)
    )


@pytest.mark.parametrize("file", ["format_1_to_2.db", "format_2.json", "format_3.db"])
def test_tables_told_to_earlier_releases_never_count_twice(file, sqlite_path):
    """Format 1 was told days 1 and 2 by date and then day 3's rows without; format 2 was told day 4's rows."""
    path = Path(__file__).with_name(file)
    exp = sa.Experiment.load(path) if path.suffix == ".json" else sa.Experiment.open(shutil.copy(path, sqlite_path))
    with exp:
        assert exp.tell_table(days_of_rows(1, 2), round_column="day").repeated
        assert exp.tell_table(days_of_rows(3, 3)).repeated
        assert exp.tell_table(days_of_rows(4, 4)).repeated
        grown = pd.concat([days_of_rows(3, 3), days_of_rows(5, 5)])
        with pytest.raises(sa.InputError, match="repeats rows"):
            exp.tell_table(grown)
        assert exp.tell_table(grown, replace=True).observations
        assert exp.result().means == pytest.approx(dict(days_of_rows(1, 5).groupby("arm").value.mean()))
        assert exp.result().spent == 60
        assert finish(exp).done


@pytest.mark.parametrize(
    "grown",
    [
        pd.DataFrame({"arm": ["a", "a", "b", "b"], "value": [0, 1, 0, 1], "count": [7, 8, 6, 4]}),
        pd.DataFrame({"arm": ["A", "b", "A"], "n": [10, 10, 5], "successes": [3, 4, 1]}),
    ],
)
def test_counts_told_in_format_1_are_known_again(grown):
    exp = sa.Experiment(design(rounds=3, model=sa.Bernoulli(), target=0.2))
    exp.tell_table(pd.DataFrame({"arm": ["a", "b"], "n": 10, "successes": [3, 4]}))
    old = {**exp.export(), "surearm": 1}
    del old["log"][1]["data"]["sheet"]
    exp = sa.Experiment.load(old)
    with pytest.raises(sa.InputError, match="repeats rows"):
        exp.tell_table(grown)
    assert exp.tell_table(pd.DataFrame({"arm": ["a", "b"], "n": 10, "successes": [3, 5]})).observations == 20


def test_an_experiment_of_format_1_that_stopped_early_stays_stopped(format_1):
    with sa.Experiment.open(format_1, name="finished") as exp:
        result = exp.result()
        assert (result.done, result.round, result.arm, exp.ask()) == (True, 1, "y", {})
        assert result.means == {"old": 124 / 414, "x": 88 / 293, "y": 59 / 293}
        assert result.lift.value == pytest.approx(124 / 414 - 59 / 293)


@pytest.mark.parametrize(
    ("stamp", "trusted"),
    [
        (lambda saved: saved, True),
        (lambda saved: {**saved, "release": "another"}, False),
        (lambda saved: saved["state"], False),
        (lambda saved: [1, 2], False),
    ],
)
def test_only_the_code_that_wrote_a_checkpoint_trusts_it(location, monkeypatch, stamp, trusted):
    monkeypatch.setattr(journal, "_TAIL", 0)
    with sa.Experiment.create(location, design(rounds=3)) as exp:
        obey(exp)
        state = exp.journal.state
        state.arms[0].count = 7
        with exp.journal.log.transaction(write=True):
            exp.journal.log.save_checkpoint(state.events, stamp(journal.freeze(state)))
    with sa.Experiment.open(location) as exp:
        assert exp.result().counts["a"] == (7 if trusted else 100)
        exp.ask()
        with exp.journal.log.transaction(write=False):
            assert exp.journal.log.checkpoint()[1]["release"] == journal.RELEASE


@pytest.mark.parametrize("file", ["core/state.py", "certificate/decide.py", "models/spread.py", "rules/htg.py"])
def test_an_edit_to_the_engine_makes_another_release(tmp_path, monkeypatch, file):
    copy = shutil.copytree(journal._PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(journal, "_PACKAGE", copy)
    before = journal._fingerprint()
    (copy / file).write_text((copy / file).read_text().replace("1", "2"))
    assert journal._fingerprint() != before


@pytest.mark.parametrize("options", [{"rounds": 6}, {"batch": 20}, {"rounds": 6, "control": "a"}])
@pytest.mark.parametrize("rule", all_rules())
def test_the_past_stands_though_the_rule_would_now_decide_otherwise(rule, options):
    for old_rule in ("htg", "thompson"):
        old = sa.Experiment(design(rule=old_rule, **options))
        for _ in range(3):
            for arm, n in old.ask().items():
                old.tell(arm, noise(arm, n, old.result().counts[arm]))
        owed, document = old.ask(), json.loads(json.dumps(old.export()))
        document["design"]["rule"] = rule
        new = sa.Experiment.load(document)
        assert (new.ask(), new.round, new.result().arms) == (owed, old.round, old.result().arms)
        assert sa.run(new, noise).spent == 900
        assert new.round <= options.get("rounds", 900)


def test_an_export_of_format_1_goes_on_from_its_request():
    exp = sa.Experiment.load(Path(__file__).with_name("format_1.json"))
    result = exp.result()
    assert (result.counts, exp.ask()) == ({"old": 33, "a": 20, "b": 25}, {"old": 20, "b": 18})
    assert result.means == pytest.approx({"old": -1.34 / 33, "a": -0.25, "b": 0.18})
    assert exp.export()["surearm"] == 3
    assert finish(exp, b=2).certified


def test_a_bar_for_other_scores_is_calibrated_again(sqlite_path):
    exp = sa.Experiment(design(32, 640, model=sa.Gaussian(), rounds=1, stop_early=True, false_rate=0.05))
    document = {**exp.export(), "bar": 0.125, "surearm": 1}
    del document["method"]
    with sa.Experiment.load(document, sqlite_path) as old:
        result = finish(old, **{"7": 0.6})
        assert (result.posterior_success, result.certified, result.bar) == (True, False, exp.bar)
        assert [event["data"] for event in events(old, "bar")] == [{"bar": exp.bar, "method": "gaussian-3"}]
