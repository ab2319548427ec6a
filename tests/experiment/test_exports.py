import pytest
from experiment.helpers import design, finish, obey, told

import surearm as sa


def test_an_export_loads_into_any_database_and_goes_on(location):
    exp = sa.Experiment(design(rounds=3))
    told(exp, "a", 100, 1, key="first")
    obey(exp)
    with sa.Experiment.load(exp.export(), location, name="copy") as copy:
        assert copy.export() == exp.export()
        assert told(copy, "a", 100, 1, key="first").repeated
        assert finish(copy).to_dict() == finish(exp).to_dict()
    with pytest.raises(sa.InputError, match="already holds"):
        sa.Experiment.load(exp.export(), location, name="copy")


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document.pop("bar"),
        lambda document: document.update(surearm=4),
        lambda document: document.update(log=3),
        lambda document: document["design"].update(colour="red"),
        lambda document: document["design"].update(arms=["x", "y"]),
        lambda document: document["design"].update(rule="mine"),
        lambda document: document["log"].pop(0),
        lambda document: document["log"][1].update(round=7),
        lambda document: document["log"][1].update(time="noon"),
        lambda document: document["log"][1].update(kind="guess"),
        lambda document: document["log"][1].update(data={"groups": [["a", 2.5, 0, 0, 0]]}),
        lambda document: document["log"][1].update(data={"groups": [["a", 2, 1e300, 0, 0]]}),
    ],
)
def test_a_damaged_export_is_refused(damage, sqlite_path):
    exp = sa.Experiment(design())
    obey(exp)
    damage(document := exp.export())
    with pytest.raises(sa.InputError):
        sa.Experiment.load(document, sqlite_path)
    assert not sqlite_path.exists()


def test_a_users_rule_is_given_again(sqlite_path):
    rule = sa.Rule("fewest", index=lambda run, arm: -arm.count - arm.asked)
    sa.Experiment.create(sqlite_path, design(rule=rule, rounds=3)).close()
    with pytest.raises(sa.InputError, match="rule="):
        sa.Experiment.open(sqlite_path)
    with sa.Experiment.open(sqlite_path, rule=rule) as exp:
        assert finish(exp).spent == 900
