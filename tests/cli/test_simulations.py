"""`simulate`, `compare` and `replay`."""

import re

import pytest
from simulation.reference import DATA, allowance, needs_data, papers

import surearm as sa

QUICK = "--budget 200 --sigma 1 --false-rate none --reps 300"


def test_simulate_gives_what_python_does(surearm):
    line = (
        "simulate --means old=5,a=4,b=6x2 --budget 1e3 --control old --direction below --target 0.5 --sigma 2 "
        "--noise 1.5 --prior-mean 0.2 --prior-sd 3 --rule sh --rounds 3 --delta 0.05 --false-rate 0.1 --reps 500 "
        "--seed 4 --workers 1"
    )
    options = {"control": "old", "direction": "below", "target": 0.5, "rule": "sh", "rounds": 3, "delta": 0.05}
    design = sa.Design(["old", "a", "b1", "b2"], 1000, model=sa.Gaussian(2, 0.2, 3), false_rate=0.1, **options)
    expected = sa.simulate(design, [5, 4, 6, 6], 500, 4, sigma=1.5)
    found = surearm.json(line)
    assert found == expected.to_dict()
    assert found["certified_true"]["value"] == expected.certified_true.value
    assert found["mean_counts"] == list(expected.mean_counts)
    text = surearm(line)
    assert text.index(f"certified {expected.certified}") < text.index("posterior success")
    assert "at most 10% of runs" in text


@pytest.mark.parametrize("means", ["-1x2,0.1", "-1,-1,.1", "'-1 * 2, 1e-1'", "\N{MINUS SIGN}1X2,+0.1", "data.csv"])
def test_forms_of_means(surearm, means):
    surearm.write("-1", "-1", "0.1")
    assert (
        surearm.json(f"simulate --means {means} {QUICK}") == sa.simulate(papers(3, 200), [-1, -1, 0.1], 300).to_dict()
    )


def test_named_means_from_a_file(surearm):
    surearm.write("arm,mean", "01,0.3", "1,-1")
    found = surearm.json(f"simulate --means data.csv {QUICK}")
    assert found == sa.simulate(papers(["01", "1"], 200), [0.3, -1], 300).to_dict()


@pytest.mark.slow
def test_what_a_person_should_know_is_said(surearm):
    text = surearm("simulate --means 0x20 --budget 100 --false-rate none --reps 10")
    for words in ("round-robin", "read in standard deviations", "every certificate is false", "Nothing was calibrated"):
        assert words in text


def test_compare(surearm):
    line = f"compare --means 0.3,0,-1 {QUICK} --rule greedy --rules 'Uniform, greedy,sh'"
    expected = sa.compare(papers(3, 200), [0.3, 0, -1], ["greedy", "uniform", "sh"], 300)
    found = surearm.json(line)
    assert found == expected.to_dict()
    assert list(found["simulations"]) == ["greedy", "uniform", "sh"]
    assert f"less greedy's {expected.difference('uniform', 'greedy')}" in surearm(line)


@pytest.mark.parametrize("rule", ["htg", "uniform"])
def test_replay_sets_the_rule_beside_uniform(surearm, rule):
    surearm.write("arm,value", "b,-1", "a,1.5", "b,0.5", "a,-1", "a,")
    line, data = f"replay data.csv {QUICK} --rule {rule} --skip-missing", {"b": [-1, 0.5], "a": [1.5, -1]}
    expected = {name: sa.replay(papers(list(data), 200, rule=name), data, 300) for name in (rule, "uniform")}
    assert surearm.json(line) == {**expected[rule].to_dict(), "uniform": expected["uniform"].to_dict()}
    assert "Left out 1 row" in surearm.err
    assert " ".join(["certified", *(str(each.certified) for each in expected.values())]) in surearm(line)


@needs_data
def test_the_captions_figure(surearm):
    line = "replay --arm caption --value rating --count count --target 1.45 --sigma 0.75 --budget 10000 --reps 4000"
    found = surearm.json(f"{line} --false-rate none", str(DATA / "captions_138.csv"))
    assert found["posterior_success"]["value"] == pytest.approx(0.966, abs=0.0005 + allowance(0.966, 4000))
    assert found["uniform"]["posterior_success"]["value"] == pytest.approx(0.30, abs=0.005 + allowance(0.3, 4000))


@pytest.mark.parametrize("command", ["simulate --means 0.1,0", "compare --means 0.1,0", "replay data.csv"])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--budget 1", "each of 2 arms"),
        ("--budget 1e13", "limit"),
        ("--budget many", "budget"),
        ("--sigma 0", "sigma"),
        ("--sigma nan", "sigma"),
        ("--delta 0.5", "delta"),
        ("--target inf", "target"),
        ("--rule best", "choose from"),
        ("--model poisson", "choose from"),
        ("--model bernoulli --target 0.5", "takes no --sigma"),
        ("--false-rate low", "such as 0.05"),
        ("--control z", "unknown arm"),
        ("--rounds 2 --batch 2", "not both"),
        ("--reps 0", "reps"),
        ("--reps 1e9", "limit"),
        ("--workers 0", "workers"),
        ("--seed -1", "seed"),
    ],
)
def test_bad_options(surearm, command, options, reason):
    surearm.write("arm,value", "a,1", "b,0")
    others = re.sub(rf"{options.split()[0]} \S+", "", QUICK)
    assert reason in surearm.refused(f"{command} {others} {options}")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("simulate --means 0.1,,0", "neither a file nor a mean"),
        ("simulate --means nan,0", "neither a file nor a mean"),
        ("simulate --means absent.csv", "neither a file nor a mean"),
        ("simulate --means 0x1000000", "limit"),
        ("simulate --means 0.5x0", "0 times"),
        ("simulate --means a=1,a=2", "duplicate"),
        ("simulate --means 1,2 --noise -1", "greater than 0"),
        ("compare --means 1,2 --rules sh,best", "unknown rule 'best'"),
        ("replay absent.csv", "absent.csv"),
        ("replay data.csv", "use simulate"),
        ("replay data.csv --value score", "score"),
        ("replay data.csv --cumulative", "running totals"),
    ],
)
def test_bad_means_and_files(surearm, line, reason):
    surearm.write("arm,n,mean,sd", "a,10,1,1", "b,10,0,1")
    assert reason in surearm.refused(f"{line} {QUICK}")


def test_guardrails_and_a_test_set_are_simulated_as_in_python(surearm):
    line = (
        "simulate --means old=0,a=0.2,b=0.3 --control old --items 300 --budget 700 --correlation 0.5 --reps 300 "
        "--guardrail 'ms<200ms' --guardrail-means ms=b=250,a=150,old=100 --guardrail-noise ms=0.05s --false-rate none"
    )
    limit = sa.Guardrail(sa.Metric("ms", "ms"), 200, "below", fixed=True)
    design = sa.Design(["old", "a", "b"], 700, control="old", items=300, guardrails=[limit], false_rate=None)
    means = {"value": [0, 0.2, 0.3], "ms": [100, 150, 250]}
    assert surearm.json(line) == sa.simulate(design, means, 300, sigma={"ms": 50}, correlation=0.5).to_dict()


def test_replay_pairs_items_whatever_the_order_of_the_file(surearm):
    old, new = [f"old,q{i},{10 * i}" for i in range(40)], [f"new,q{i},{10 * i + 1 + i % 2}" for i in range(40)]
    surearm.write("arm,case,value", *old, *new[::-1])
    found = surearm.json("replay data.csv --item case --control old --budget 500 --false-rate none --reps 200")
    assert (found["certified_true"]["value"], found["mean_counts"]) == (1, [40, 40])
