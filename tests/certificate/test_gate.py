"""Rejections, geometric means and caps, against SciPy and plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surearm as sa
from surearm.report import arms, wording
from surearm.report.markdown import escaped


def table(**columns):
    rows = [(arm, item, value) for arm, values in columns.items() for item, value in enumerate(values)]
    return pd.DataFrame(rows, columns=["arm", "item", "value"])


def unpaired(**columns):
    return table(**columns).drop(columns="item")


def normal(seed, n, **means):
    rng = np.random.default_rng(seed)
    return {arm: rng.normal(mean, 1, n) for arm, mean in means.items()}


def test_a_rejection_says_by_how_much():
    values = normal(0, 2_000, old=10, new=9.7)
    result = sa.analyze(unpaired(**values), control="old")
    welch = stats.ttest_ind(values["new"], values["old"], equal_var=False).confidence_interval()
    assert result.at_best == pytest.approx(welch.high, abs=0.003)
    assert result.verdict.startswith("Rejected: 'new' is worse than the control, by at least 0.")
    assert "Leader" not in str(result)


def test_a_gain_under_the_margin_is_not_called_worse():
    result = sa.analyze(unpaired(**normal(1, 2_000, old=10, new=10.2)), control="old", target=0.5)
    assert result.verdict.startswith("Rejected: 'new' misses the margin of 0.5 over the control: at best it is 0.")


def test_a_rejected_race_has_no_leader():
    values = normal(0, 500, old=10, a=9, b=9)
    said = str(sa.analyze(unpaired(**values), control="old", goal="best", within=0.05))
    assert said.count("falls short") == 2
    assert not any(word in said for word in ("lead", "Contenders", "behind"))


@pytest.mark.parametrize(("mean", "standing", "state"), [(11, "breaks size", "is"), (9, "falls short", "looks")])
def test_a_broken_guardrail_is_called_so(mean, standing, state):
    frame = unpaired(**normal(0, 500, old=10, new=mean)).assign(size=np.linspace(450, 550, 1_000))
    result = sa.analyze(frame, control="old", guardrails=[sa.Guardrail("size", 400, direction="below", fixed=True)])
    assert arms.rows(result, 2)[0]["standing"] == standing
    assert f"size {state} broken" in str(result)


def test_a_margin_between_rates_is_in_points():
    passes = np.arange(1_000) % 5 > 0
    result = sa.analyze(unpaired(old=passes, new=passes), control="old", target=-0.05)
    assert result.verdict == "Certified: arm 'new' is less than 5 points worse than the control 'old'."


def test_a_geometric_mean_is_called_so():
    frame = unpaired(**normal(0, 100, new=10))
    assert "with a geometric mean of at most" in sa.analyze(frame, target=11, log=True).verdict
    assert "Its geometric mean" in str(sa.analyze(frame, target=9, log=True))


def test_a_rejection_that_the_test_set_is_too_small_for():
    noise = stats.norm.ppf(np.linspace(0.005, 0.995, 100))
    result = sa.analyze(table(old=noise, new=2 * noise - 0.1), control="old", item="item")
    assert dict(wording.summary(result))["Next"].endswith("falls short. The test set has only 100.")


@pytest.mark.slow
def test_a_gate_seldom_gives_up_short_of_a_rejection():
    """With its whole budget spent, the loss is 3.6 standard errors past the margin, against a boundary of 3.5."""
    rng, rates = np.random.default_rng(0), {"old": 0.8, "new": 0.65}
    design = sa.Design(rates, 1_000, control="old", target=-0.05, items=500, stop_early=True, batch=20)
    decisions = [sa.run(design, lambda arm, item: rng.random() < rates[arm]).decision for _ in range(100)]
    assert decisions.count("rejected") >= 50


def test_undecided_says_what_would_reject():
    noise = stats.norm.ppf(np.linspace(0.005, 0.995, 100))
    result = sa.analyze(unpaired(new=noise - 0.1), target=0)
    assert result.decision == "undecided"
    assert 100 + result.more_to_reject == pytest.approx((1.96 * noise.std() / 0.1) ** 2, rel=0.1)
    assert "would show that 'new' falls short" in dict(wording.summary(result))["Next"]


def test_a_clear_interval_that_decides_nothing_has_a_reason():
    noise = stats.norm.ppf(np.linspace(0.005, 0.995, 100))
    values = {"first": noise + 0.25, "second": noise + 0.24, **{str(i): noise for i in range(30)}}
    rows = arms.rows(sa.analyze(unpaired(**values), target=0), 2)
    assert [row["standing"] for row in rows] == ["leads", "ahead, may be chance"]


def test_a_loss_in_the_first_week_waits_for_the_other_weekdays():
    experiment = sa.Experiment(sa.Design(["old", "new"], 28_000, control="old", days=14, model=sa.Bernoulli()))
    experiment.ask()
    for arm, successes in (("old", 120), ("new", 50)):
        experiment.tell(arm, np.arange(1_000) < successes)
    assert arms.rows(experiment.result(), 2)[0]["standing"] == "behind, on part of a week"


def test_a_single_run_shows_no_interval():
    assert "(" not in arms.rows(sa.analyze(unpaired(old=[1.5], new=[2.5]), control="old"), 1)[0]["lift (95% interval)"]


@pytest.mark.parametrize("options", [{"items": 2_000}, {"rounds": 8}], ids=["items", "rounds"])
def test_a_run_stops_on_a_rejection(options):
    rng, rates = np.random.default_rng(0), {"old": 0.8, "new": 0.56}
    design = sa.Design(list(rates), 4_000, control="old", target=-0.02, stop_early=True, **options)
    size = (lambda _: None) if design.items else (lambda n: n)
    result = sa.run(design, lambda arm, asked: rng.random(size(asked)) < rates[arm])
    assert result.decision == "rejected"
    assert result.round == 1 if design.rounds else result.spent <= 1_200


def test_geometric_means_are_means_of_logarithms():
    logs = normal(2, 300, old=3, new=2.7)
    result = sa.analyze(unpaired(**{arm: np.exp(each) for arm, each in logs.items()}), control="old", log=True)
    welch = stats.ttest_ind(logs["new"], logs["old"], equal_var=False).confidence_interval()
    assert result.means["new"] == pytest.approx(stats.gmean(np.exp(logs["new"])))
    assert (result.relative_lift.low, result.relative_lift.high) == pytest.approx(np.expm1(welch))
    assert result.lift.value == pytest.approx(result.means["new"] - result.means["old"])


@pytest.mark.parametrize(("margin", "decision"), [(0.15, "certified"), (0.25, "rejected")])
def test_a_margin_on_geometric_means_is_a_fraction(margin, decision):
    sizes, noise = 10.0 ** np.arange(12), np.exp(np.random.default_rng(3).normal(0, 0.01, 12))
    suite = table(old=sizes, new=0.8 * sizes * noise)
    assert (
        sa.analyze(suite, item="item", control="old", direction="below", log=True, target=margin).decision == decision
    )


@pytest.mark.parametrize("metric", [sa.Metric(cap=2), sa.Metric(log=True), sa.Metric(cap=2, log=True)], ids=str)
def test_values_count_alike_however_they_are_told(metric):
    values = np.random.default_rng(4).lognormal(0, 1, 50)
    capped = np.minimum(values, metric.cap or np.inf)
    design = sa.Design(["a"], 50, target=1, metric=metric, rounds=1, false_rate=None)
    at_once, singly, as_table = (sa.Experiment(design) for _ in range(3))
    at_once.tell("a", values)
    for value in values:
        singly.tell("a", float(value))
    as_table.tell_table(unpaired(a=values))
    for experiment in (at_once, singly, sa.Experiment.load(as_table.export())):
        assert experiment.result().means["a"] == pytest.approx(stats.gmean(capped) if metric.log else capped.mean())


def test_a_percentile_cap_is_of_all_arms_together():
    values = {"old": np.arange(1.0, 101), "new": np.arange(101.0, 201)}
    result = sa.analyze(unpaired(**values), control="old", cap="90%")
    assert result.means["new"] == pytest.approx(np.minimum(values["new"], 180).mean())
    assert "capped at 180" in result.verdict
    with pytest.raises(sa.InputError, match="give the cap as a value"):
        sa.Design(2, 100, metric=sa.Metric(cap="99%"))


def test_one_observation_that_makes_the_difference_is_named():
    usual = np.random.default_rng(5).exponential(50, 5_000)
    frame = unpaired(old=np.r_[usual, 50_000], new=np.r_[usual, 50] - 1)
    assert "alone makes 91% of the difference" in " ".join(sa.analyze(frame, control="old").warnings)
    assert not sa.analyze(frame, control="old", cap="99%").warnings


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a|b", r"a\|b"),
        ("<b>*x*", r"\<b\>\*x\*"),
        ("@team", "` @team `"),
        ("@a|b", "` @a|b `"),
        ("`x://y", "`` `x://y ``"),
        ("a\nb", r"a\\nb"),
    ],
)
def test_names_stay_text_in_markdown(name, shown):
    assert escaped(name) == shown


def test_no_assumed_mean_lies_over_the_cap():
    with pytest.raises(sa.InputError, match="none can be over 80"):
        sa.simulate(sa.Design(2, 100, target=70, metric=sa.Metric(cap=80)), [100, 75], sigma=30)
