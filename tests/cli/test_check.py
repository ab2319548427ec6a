import pytest


@pytest.mark.parametrize(("successes", "code"), [(300, 0), (120, 1), (205, 3)])
def test_the_exit_code_is_the_decision(surearm, successes, code):
    surearm.write("arm,n,successes", "old,5000,200", f"new,5000,{successes}")
    surearm("analyze data.csv --control old")
    assert surearm("analyze data.csv --control old --check --format markdown", code=code).startswith("**")
    surearm("analyze data.csv --control missing --check", code=2)


def test_a_running_experiment_is_undecided(surearm):
    surearm.init()
    surearm("status exp.db --check", code=3)
