"""What a person reads, against figures worked out by hand."""

import dataclasses
import re
from datetime import date

import numpy as np
import pytest

import surearm as sa
from surearm.report import arms, headline, wording
from surearm.report.scales import PERCENT, SPEED_UP, Scale
from surearm.stats.intervals import Estimate

LENGTH = sa.Guardrail("chars", target=350, direction="below")


def told(summaries, **options):
    """The result of one round that brought just these summaries."""
    options = {"rounds": 1, "false_rate": None, "model": sa.Gaussian(sigma=10), **options}
    experiment = sa.Experiment(sa.Design(list(summaries), sum(each["n"] for each in summaries.values()), **options))
    for arm, summary in summaries.items():
        experiment.tell_summary(arm, **summary)
    experiment.finish()
    return experiment.result()


def means(n=100, **by_arm):
    return {arm: {"n": n, "mean": mean} for arm, mean in by_arm.items()}


def guarded(**by_arm):
    summaries = {
        arm: {"n": 100, "mean": {"score": score, "chars": chars}, "sd": {"score": 10, "chars": 50}}
        for arm, (score, chars) in by_arm.items()
    }
    return told(summaries, target=70, metric="score", guardrails=[LENGTH])


def facts(result):
    return dict(wording.summary(result))


def flat(result):
    return " ".join(str(result).split())


def test_the_verdict_of_a_plain_design_is_one_sentence_and_comes_first():
    result = told(means(a=69, b=75), target=70)
    assert result.verdict == str(result).splitlines()[0] == "Certified: arm 'b' has a mean above 70."
    assert facts(result)["Observed"] == "75.0 for 'b', which is 5.0 (7.1%) above the target of 70."


def test_rates_read_as_percentages_under_a_title_and_dates():
    summaries = {"old": {"n": 20_000, "successes": 800}, "new": {"n": 20_000, "successes": 1_000}}
    result = told(summaries, control="old", model=sa.Bernoulli(), metric="bought", title="Checkout")
    assert str(result).startswith("Checkout\nCertified: arm 'new' is above the control 'old'.\n")
    # The standard error is 0.207 points, and 1.645 of them are given up.
    assert "at least 0.65 points higher, and 1.00 points (25%) higher as observed." in headline.upshot(result)
    assert facts(result)["Observed"] == "5.00% for 'new' and 4.00% for the control."
    assert facts(result)["Date"] == date.today().isoformat()
    assert facts(dataclasses.replace(result, dates=("2026-03-01", "2026-03-14")))["Dates"] == "2026-03-01 to 2026-03-14"
    assert "could have missed" not in flat(result)


@pytest.mark.parametrize(
    ("options", "new", "said"),
    [
        ({"relative": True, "direction": "below"}, 55, r"It is 1\.8x faster, at least 1\.7x\."),
        (
            {"relative": True, "direction": "below", "target": -0.2},
            105,
            r"1\.05x slower, at most 1\.08x slower",
        ),
        ({"direction": "below"}, 55, r"at least 42\.6 ms lower, and 45\.0 ms \(45\.0%\) lower as"),
        ({"target": -8}, 99, r"at most 3\.4 ms lower, and 1\.0 ms \(1\.0%\) lower as"),
        ({"relative": True}, 120, r"at least 17\.4% higher, and 20\.0% \(20\.0 ms\) higher as"),
    ],
)
def test_an_effect_reads_the_right_way_round(options, new, said):
    result = told(means(old=100, new=new), control="old", metric=sa.Metric("time", "ms"), **options)
    assert re.search(said, headline.upshot(result))


def test_the_winners_interval_allows_for_selection_and_no_probability_stands_beside_it():
    result = told(means(b=72.2, **{f"other {i}": 69 for i in range(30)}), target=70)
    row, plain = arms.rows(result, 1)[0], result.ranked[0]
    assert plain.low > 70 > result.interval.low
    assert row["mean (95% interval)"] == f"72.2 ({np.floor(10 * result.interval.low) / 10} to 74.2)"
    assert "probability" not in row
    assert f"Selection aside, the probability that 'b' has a mean above 70 is {plain.probability:.2%}" in result.details


def test_an_arm_that_passed_and_looks_better_is_named():
    result = told({"sure": {"n": 900, "mean": 73}, "bold": {"n": 100, "mean": 73.5}}, target=70)
    assert facts(result)["Also passed"].startswith("'bold'. 'bold' looks better than 'sure', at 73.5")
    assert facts(told(means(a=76, b=75), target=70))["Also passed"] == "'b'."


def test_a_certificate_on_few_observations_says_what_it_could_have_missed():
    assert "as common as 1 in 7." in facts(told(means(20, a=90), target=70))["Risk"]  # (6/7)^20 is 4.6%
    assert "missed" not in facts(told(means(5_000, a=90), target=70))["Risk"]


def test_without_a_certificate_it_says_what_is_ruled_out_and_what_would_settle_it():
    found = facts(told(means(a=71, b=60, c=70), target=70))
    assert found["Ruled out"].startswith("'b' falls short. No arm is likely to do better than 73.0.")
    assert "'a' needs about 440 more observations (it has 100)" in found["Next"]  # (2.33 * 10 / 1)^2 in all
    rejected = told(means(a=80, b=90), target=70, direction="below")
    assert rejected.verdict == "Rejected: every arm misses the target of 70, with a mean of at least 78.0."


def test_a_barely_measured_arm_is_not_ruled_out():
    found = facts(told({"a": {"n": 10_000, "mean": 70.1}, "b": {"n": 2, "mean": 68}}, target=70))
    assert found["Ruled out"].startswith("'a' is unlikely to do better than 70.30.")


def test_guardrails_are_reported_and_blamed_only_when_they_are_in_the_way():
    held = guarded(a=(80, 300), b=(60, 300))
    assert held.verdict == "Certified: arm 'a' has a mean above 70. The guardrail held."
    assert facts(held)["Guardrail"] == "chars held for 'a': 300 (290 to 317). It must stay below 350."
    for blocked in (guarded(a=(80, 400), b=(68, 300)), guarded(a=(80, 345))):
        assert blocked.verdict.endswith("The guardrail on chars stands in the way of 'a', which otherwise looks good.")
    assert guarded(a=(71, 400)).verdict == "Rejected: 'a' breaks the guardrail on chars."
    assert "chars is broken for 'a'" in facts(guarded(a=(80, 400)))["Guardrail"]
    assert "chars is not shown to hold" in facts(guarded(a=(80, 345)))["Guardrail"]
    assert "in the way" not in guarded(a=(71, 300), b=(60, 400)).verdict
    lucky = guarded(lucky=(72.5, 400), **{f"other {i}": (70, 300) for i in range(50)})
    assert "in the way" not in lucky.verdict


def test_days_are_spent_and_restated():
    experiment = sa.Experiment(sa.Design(["a"], 300, target=0.1, model=sa.Bernoulli(), days=3, false_rate=None))
    for _ in range(3):
        experiment.tell_summary("a", n=100, successes=30)
        experiment.advance()
    assert facts(experiment.result())["Spent"] == "3 of 3 days, with 300 observations."
    experiment.tell_summary("a", n=100, successes=35, round=2, replace=True)
    assert experiment.result().verdict.endswith("above 0.1.")
    assert f"Restated on {date.today()}, with new figures for day 2." in experiment.result().details


def test_a_corrected_round_is_in_the_headline():
    experiment = sa.Experiment(sa.Design(["a"], 100, target=0.1, model=sa.Bernoulli(), rounds=1, false_rate=None))
    experiment.tell_summary("a", n=100, successes=30)
    experiment.tell_summary("a", n=100, successes=35, round=1, replace=True)
    assert experiment.result().verdict.endswith(f"Restated on {date.today()}, with new figures for round 1.")


def test_money_and_items_are_spent():
    design = sa.Design(["a", "b"], 9, target=0.5, items=50, costs={"a": 0.25, "b": 0.25}, rounds=1, false_rate=None)
    spent = facts(sa.run(design, lambda arm, item: item % 5 + 9.0 * (arm == "a")))["Spent"]
    assert spent == "9 of a budget of 9 in 1 round. That bought 36 observations. 'a' was tried on 18 of the 50 items."


@pytest.mark.parametrize("control", [None, "0"])
def test_an_even_split_of_the_estimated_size_has_an_even_chance(control):
    truth = [0, 0.3, *[-0.3] * 14]
    design = sa.Design(16, 8_000, control=control, model=sa.Gaussian(sigma=1), rounds=4)
    experiment = sa.Experiment(design)
    while asked := experiment.ask():
        for arm, n in asked.items():
            experiment.tell_summary(arm, n=n, mean=truth[int(arm)])
    result = experiment.result()
    assert "an estimate from the observed effect" in facts(result)["Spent"]
    even = sa.simulate(design.replace(rule="uniform", rounds=1, budget=round(result.even_split)), truth, reps=2_000)
    assert 0.42 < even.certified_true.value < 0.58


def test_an_even_split_is_not_compared_with_itself():
    assert told(means(a=69, b=75), target=70).even_split is None


def test_the_methods_words_are_left_to_the_analyst():
    page = told(means(a=69, b=75), target=70).report().partition("<main")[2]
    before, after = page.split("For the analyst")
    for word in ("posterior", "htg", "seed"):
        assert word not in before
        assert word in after


@pytest.mark.parametrize(
    ("scale", "estimate", "text"),
    [
        (PERCENT, (0.01231, 0.01172, 0.01293), "1.23% (1.17 to 1.30)"),
        (Scale("$"), (-1.5, -1.75, -1.25), "-$1.50 (-1.75 to -1.25)"),
        (Scale(), (1e9 + 2, 1e9 - 4, 1e9 + 8), "1,000,000,002 (999,999,996 to 1,000,000,008)"),
        (Scale("ms"), (3, -np.inf, 4), "3.0 ms (? to 4.0)"),
        (SPEED_UP, (0.5, 0.4, 0.6), "2.0x (1.6 to 2.5)"),
    ],
)
def test_intervals_are_rounded_outwards(scale, estimate, text):
    assert scale.interval(Estimate(*estimate)) == text
