"""Other tools' files. Those in examples/ are real, cut to a few fields; the rest are generated."""

import json
import math
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import surearm as sa

EXAMPLES = Path(__file__).parents[2] / "examples"
INPUTS = Path(__file__).parents[1] / "tables" / "inputs"
TOOLS = {
    "inspect_logs/*.json": (
        "--arm eval.task_args.prompt --item id --value scores.includes.value",
        {"plain": 4, "steps": 4},
    ),
    "promptfoo_results.json": (
        "--arm prompt.label --item testCase.description --value score --where failureReason!=2",
        {"plain": 4, "polite": 3},
    ),
}


@pytest.mark.parametrize("files", TOOLS)
def test_epochs_count_once_and_errors_not_at_all(surearm, files):
    options, counts = TOOLS[files]
    surearm.write(*(path.read_text() for path in EXAMPLES.glob(files)), name="logs.json")
    design = "--control plain --items q0,q1,q2,q3 --budget 8 --rounds 1 --false-rate none"
    surearm(f"init exp.db {design} --arms", ",".join(counts))
    surearm(f"tell exp.db logs.json {options}")
    for result in (surearm.json("status exp.db"), surearm.json(f"analyze logs.json --control plain {options}")):
        assert (result["counts"], result["means"]) == (counts, dict(zip(counts, (0.5, 1), strict=True)))
    result = surearm.json("analyze logs.json --control plain")
    assert (result["counts"], result["means"]) == (counts, dict(zip(counts, (0.5, 1), strict=True)))


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def hyperfine(runs):
    return {"results": [{"command": x, "times": list(own), "exit_codes": [0] * len(own)} for x, own in runs.items()]}


def pytest_benchmark(runs, kept=True):
    def figures(own):
        return {"mean": own.mean(), "stddev": own.std(), "rounds": len(own)} | ({"data": list(own)} if kept else {})

    return {"benchmarks": [{"name": x, "fullname": f"t.py::{x}", "stats": figures(own)} for x, own in runs.items()]}


def google(runs):
    rows = []
    for (name, own), (unit, size) in zip(runs.items(), [("ms", 1e3), ("ns", 1e9)] * 20, strict=False):
        common = {"name": name, "run_name": name, "time_unit": unit}
        rows += [common | {"real_time": time * size, "cpu_time": time * size / 2} for time in own]
        rows.append(common | {"name": f"{name}_stddev", "aggregate_name": "stddev", "real_time": own.std() * size})
    return {"context": {}, "benchmarks": rows}


def jmh(runs):
    def metric(own):
        return {"scoreUnit": "s/op", "rawData": own.reshape(5, -1).tolist()}

    return [{"benchmark": f"org.Suite.{x}", "mode": "avgt", "primaryMetric": metric(own)} for x, own in runs.items()]


def go(runs):
    lines = [f"Benchmark{x}-8 \t 100\t {time * 1e9:.0f} ns/op\t 16 B/op" for x, own in runs.items() for time in own]
    return "\n".join(["goos: linux", "pkg: example.com/x", *lines, "PASS\n"])


def suite(factors, runs=10, seed=0, noise=0.005):
    rng = np.random.default_rng(seed)
    return {f"b{i}": 1e-3 * 2**i * factor * rng.lognormal(0, noise, runs) for i, factor in enumerate(factors)}


def two_files(layout, factors, runs=10):
    main, pr = suite(np.ones(len(factors)), runs), suite(factors, runs, seed=1)
    save("main.json", layout(main)), save("pr.json", layout(pr))
    return main, pr


@pytest.mark.parametrize("layout", [hyperfine, pytest_benchmark, google, jmh, go])
def test_each_file_is_an_arm_and_the_first_is_the_control(surearm, layout):
    files = two_files(layout, [0.8, 0.7])
    found = surearm.json("analyze main.json pr.json --unit ms --target -2% --relative --check")
    means = [1000 * stats.gmean(np.concatenate(list(runs.values()))) for runs in files]
    assert found["means"] == pytest.approx(dict(zip(("main", "pr"), means, strict=True)))
    assert (found["arm"], found["design"]["control"], found["warnings"]) == ("pr", "main", [])
    assert "Rejected" in surearm("analyze pr.json main.json --target -2% --relative --check", code=1)


@pytest.mark.parametrize(("size", "runs"), [(1, 30), (2, 10), (12, 1)])
@pytest.mark.parametrize(("factor", "decision"), [(0.9, "certified"), (1, "undecided"), (1.1, "rejected")])
def test_suites_of_any_shape(surearm, size, runs, factor, decision):
    two_files(google, [factor] * size, runs)
    assert sa.analyze(["main.json", "pr.json"]).decision == decision


def test_one_benchmark_that_gains_much_does_not_fail_the_gate(surearm):
    two_files(go, [0.3, *[1] * 11])
    assert sa.analyze(["main.json", "pr.json"], target=-0.02).certified


def test_benchmarks_that_move_one_way_by_unlike_amounts_settle_the_gate(surearm):
    two_files(hyperfine, [1.2, 2, 4])
    surearm("analyze main.json pr.json --target -2% --check", code=1)
    surearm("analyze pr.json main.json --target -2% --check", code=0)


def test_files_that_share_no_name_cannot_pass_a_gate(surearm):
    for name, factor in (("main", 1), ("pr", 1.3)):
        save(f"{name}.json", hyperfine({f"./{name} {x}": runs for x, runs in suite([4 * factor, factor]).items()}))
    assert "same name in each file" in surearm.refused("analyze main.json pr.json --target -2% --relative --check")


def test_a_time_below_zero_is_a_margin_over_the_first_command(surearm):
    save("both.json", hyperfine(suite([1, 1])))
    assert surearm.json("analyze both.json --target -5ms --check")["design"]["control"] == "b0"
    assert "two margins" in surearm.refused("analyze both.json --target -2%")


@pytest.mark.parametrize("kept", [True, False])
def test_a_benchmark_that_is_clearly_worse_is_named(surearm, kept):
    two_files(lambda runs: pytest_benchmark(runs, kept), [*[0.8] * 11, 1.3])
    (warning,) = sa.analyze(["main.json", "pr.json"]).warnings
    assert warning.startswith("Arm 'pr' is clearly worse than the control on 't.py::b11' (+")
    assert warning.count("t.py") == 1


def test_so_is_one_in_a_plain_table(surearm):
    for name, runs in (("main.csv", suite([1] * 12)), ("pr.csv", suite([1.2, *[0.8] * 11], seed=1))):
        surearm.write("bench,value", *(f"{item},{x}" for item, own in runs.items() for x in own), name=name)
    found = surearm.json("analyze main.csv pr.csv --item bench --log --direction below")
    assert found["certified"]
    assert [text.partition(" (")[0] for text in found["warnings"]] == [
        "Arm 'pr' is clearly worse than the control on 'b0'"
    ]


@pytest.mark.parametrize("size", [1, 4])
def test_autosaved_files(surearm, size):
    for number, factor in ((9, 1), (10, 0.8)):
        save(f".benchmarks/Linux/{number}_c.json", pytest_benchmark(suite([factor] * size, seed=number), kept=False))
    result = sa.analyze(".benchmarks")
    assert (result.design.control, result.arm, result.certified) == ("9_c", "10_c", True)


def test_a_benchmark_that_one_file_lacks(surearm):
    save("main.txt", go(suite([1, 1, 1]))), save("pr.txt", go(suite([0.8, 0.8])) + "--- FAIL: Benchmarkb2\n")
    assert "failed, and no timing of 'Benchmarkb2-8'" in surearm.refused("analyze main.txt pr.txt")
    for line in ("main.txt pr.txt --skip-missing", "pr.txt main.txt"):
        assert "Not every arm has 'Benchmarkb2-8'" in surearm(f"analyze {line}")


def test_a_margin_of_unclear_meaning_is_refused(surearm):
    two_files(hyperfine, [1])
    assert "two margins" in surearm.refused("analyze main.json pr.json --target -2%")
    two_files(hyperfine, [1, 1])
    assert "fraction" in surearm.refused("analyze main.json pr.json --target -2ms")


def test_options_override(surearm):
    main, _ = two_files(google, [0.8, 1.5])
    found = surearm.json("analyze main.json pr.json --value cpu_time --where name=b0 --control pr.json --unit s")
    assert (found["design"]["control"], found["means"]["main"]) == ("pr", pytest.approx(main["b0"].mean() / 2))
    assert sa.analyze(["main.json", "pr.json"], where="name=b0", direction="above").decision == "rejected"
    assert sa.analyze(["main.json", "pr.json"], control="").design.goal == "best"


def test_the_files_of_a_folder_are_repeats(surearm):
    means = {"main": [1.0, 1.1, 1.05, 0.97], "pr": [0.98, 1.02, 1.0, 0.9]}
    for arm, own in means.items():
        for number, mean in enumerate(own):
            save(f"{arm}/{number}.json", hyperfine({"./build": mean + np.linspace(-0.001, 0.001, 10)}))
    result = sa.analyze(["main", "pr"])
    assert (result.counts, result.decision) == ({"main": 4, "pr": 4}, "undecided")
    assert result.means == pytest.approx({arm: np.mean(own) for arm, own in means.items()})


@pytest.mark.parametrize(
    ("name", "decision", "count", "means"),
    [
        ("hyperfine_exit1.json", "undecided", 20, [0.4949]),
        ("jmh_forks.json", "undecided", 3, [102.498, 100.8]),
        ("jmh_params.json", "certified", 6, [21.63, 17.25]),
        ("gobench.txt", "certified", 10, [900.6, 700.4]),
    ],
)
def test_files_that_once_misled(name, decision, count, means):
    result = sa.analyze(INPUTS / name, control="old")
    assert (result.decision, result.counts["old"]) == (decision, count)
    assert list(filter(None, result.means.values())) == pytest.approx(means, rel=1e-3)


def test_failed_runs_are_named(surearm):
    assert "Every run of arm 'new' failed" in surearm(f"analyze {INPUTS}/hyperfine_exit1.json")
    assert "control 'new' failed" in surearm.refused(f"analyze {INPUTS}/hyperfine_exit1.json --control new")
    assert surearm.json(f"analyze {INPUTS}/hyperfine_exit1.json --pool exit_codes")["arm"] == "new"


def test_modes_are_not_mixed(surearm):
    assert "--where 'mode=thrpt'" in surearm.refused(f"analyze {INPUTS}/jmh_modes.json")
    for mode in ("thrpt", "avgt"):
        assert sa.analyze(INPUTS / "jmh_modes.json", control="old", where={"mode": mode}).decision == "rejected"


def test_a_summary_is_not_a_value_for_each_run(surearm):
    results = [each | {"user": each["times"][0]} for each in hyperfine(suite([1, 1]))["results"]]
    result = sa.analyze(save("times.json", {"results": results}), value="user", control="b0")
    assert (result.counts, result.decision) == ({"b0": 1, "b1": 1}, "undecided")


def test_one_command_timed_twice_is_two_arms(surearm):
    (result,) = hyperfine(suite([1]))["results"]
    assert sa.analyze(save("twice.json", {"results": [result, result]})).counts == {"b0": 10, "b0 (2)": 10}


@pytest.mark.parametrize(("control", "other"), [("old", "new"), ("BenchmarkEncode", "BenchmarkParse")])
def test_the_control_shows_which_part_of_a_name_is_the_arm(surearm, control, other):
    names = ["Parse/old", "Parse/new", "Encode/old", "Encode/new"]
    save("bench.txt", go(dict(zip(names, suite([1] * 4).values(), strict=True))))
    assert sa.analyze("bench.txt", control=control).counts == {control: 20, other: 20}


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 6])
def test_drift_is_seldom_taken_for_a_gain(surearm, size):
    """Neighbouring runs correlate by 0.9, so that a plain z-test errs in about a third of such files."""
    rng, decisions = np.random.default_rng(0), []
    for _ in range(300):
        drift = [rng.normal()]
        for _ in range(40 * size - 1):
            drift.append(0.9 * drift[-1] + math.sqrt(1 - 0.9**2) * rng.normal())
        for name, blocks in zip(("main", "pr"), np.exp(0.03 * np.reshape(drift, (2, size, 20))), strict=True):
            save(f"{name}.json", hyperfine({f"b{i}": runs for i, runs in enumerate(blocks)}))
        decisions.append(sa.analyze(["main.json", "pr.json"]).decision)
    assert max(decisions.count("certified"), decisions.count("rejected")) <= 0.06 * 300


def test_a_folder_of_eval_logs(surearm):
    Path("logs").mkdir(), save("logs/logs.json", {})
    for model, grades in (("small", "IPNC" * 10), ("large", "CCCP" * 10)):
        for task in ("sums", "words"):
            samples = [{"id": i, "epoch": 1, "scores": {"match": {"value": x}}} for i, x in enumerate(grades)]
            with zipfile.ZipFile(f"logs/{task}_{model}.eval", "w", zipfile.ZIP_ZSTANDARD) as log:
                log.writestr("header.json", json.dumps({"eval": {"task": task, "model": model}}))
                log.writestr("summaries.json", json.dumps([*samples, {"id": 99, "scores": {}, "error": "down"}]))
    found = surearm.json("analyze logs/ --goal best --within 0.02")
    assert (found["counts"], found["means"]) == ({"large": 80, "small": 80}, {"large": 0.875, "small": 0.375})
    assert (found["arm"], found["certified"], found["design"]["control"]) == ("large", True, None)


def test_the_folders_of_lm_eval(surearm):
    for model, right in (("a", 10), ("b", 25)):
        save(f"out/{model}/results_1.json", {"results": {}})
        for task, metric in (("arc", "acc"), ("gsm8k", "exact_match")):
            common = {"filtered_resps": [], "metrics": [metric]}
            rows = [
                common | {"doc_id": i, "doc_hash": f"{task}{i}", "filter": name, metric: float(i < right + more)}
                for name, more in (("strict", 0), ("flexible", 5))
                for i in range(40)
            ]
            save(f"out/{model}/samples_{task}_1.jsonl", "\n".join(map(json.dumps, rows)))
    for source in ("out", sorted(Path("out").glob("*/samples*"))):
        result = sa.analyze(source)
        assert (result.counts, result.design.control, result.certified) == ({"a": 80, "b": 80}, "a", True)
        assert result.means == pytest.approx({"a": 10 / 40, "b": 25 / 40})
    assert sa.analyze("out", where="filter=flexible").means == pytest.approx({"a": 15 / 40, "b": 30 / 40})


def test_several_plain_tables(surearm):
    save("old.csv", "case,score\n1,1\n2,3\n"), save("new.jsonl", '{"Score": 4, "case": 2}\n{"Score": 6, "case": 1}')
    found = surearm.json("analyze old.csv new.jsonl --value score --item case")
    assert (found["means"], found["design"]["control"]) == ({"old": 2, "new": 5}, "old")
    assert sa.analyze([save("a.txt", "1.5\n2.5\n"), save("b.txt", "3\n5\n")]).means == {"a": 2, "b": 4}
    save("days/1.csv", "arm,n,successes\na,10,1\nb,10,2\n"), save("days/2.csv", "successes,arm,n\n3,a,30\n4,b,20\n")
    found = surearm.json("analyze days")
    assert (found["counts"], found["design"]["control"]) == ({"a": 40, "b": 30}, None)
    save("days/3.csv", "arm,n,successes\na,10,1\nb,ten,2\n")
    assert "line 3 of 'days/3.csv'" in surearm.refused("analyze days")
    save("days/3.csv", Path("days/1.csv").read_text())
    assert "is a copy of 'days/1.csv'" in surearm.refused("analyze days")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (json.dumps(hyperfine(suite([1])))[:-20], "damaged"),
        ({"results": [{"command": "b0", "times": ["x"]}]}, "not a finite number"),
        ({"results": [{"command": "b0", "times": [1, 2], "exit_codes": [0]}]}, "damaged"),
        (go(suite([1])), "holds no results of hyperfine"),
        ("arm,value\na,1\n", "holds no results of hyperfine"),
    ],
    ids=range(5),
)
def test_bad_files_are_named(surearm, content, reason):
    save("main.json", hyperfine(suite([1]))), save("pr.json", content)
    message = surearm.refused("analyze main.json pr.json")
    assert "'pr.json'" in message
    assert reason in message
