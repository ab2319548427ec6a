import pytest

import surearm as sa
from surearm.cli.inputs import parse_arms, parse_budget, parse_count, parse_guardrail, parse_means, parse_share
from surearm.cli.options import DesignOptions
from surearm.errors import InputError


@pytest.mark.parametrize("text", ["20000", "20,000", "20_000", "2e4"])
def test_counts(text):
    assert parse_count(text) == 20_000


@pytest.mark.parametrize("text", ["", "2,0", "20.000", "1.5", "nan", "inf"])
def test_bad_counts(text):
    with pytest.raises(InputError, match="whole number"):
        parse_count(text)


def test_means():
    assert parse_means("0.1, -1x2") == (["0", "1", "2"], [0.1, -1, -1])
    assert parse_means("new=1e-2,old=0*2") == (["new", "old1", "old2"], [0.01, 0, 0])


@pytest.mark.parametrize("text", ["", "1,,2", "nan", "1x", "means.csv", "0x999999999", "1,31x0", "0,1;0,2"])
def test_bad_means(text):
    with pytest.raises(InputError):
        parse_means(text)


def test_arms():
    assert parse_arms("32") == 32
    assert parse_arms("1,000") == 1000
    assert parse_arms('01, 1.10, "x, y"\r\nNA') == ["01", "1.10", "x, y", "NA"]


@pytest.mark.parametrize("text", ["[1, 0, 0]", "1;0;0", "1x1,0x2", "1 x 1; 2 x 0", "1x1.0,2x0"])
def test_other_spellings_of_means(text):
    assert parse_means(text)[1] == [1, 0, 0]


def test_shares():
    assert parse_share("0.007") == parse_share("0.7%") == 0.007


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("chars<350", sa.Guardrail("chars", 350, "below", fixed=True)),
        ("pass rate >= 90%", sa.Guardrail("pass rate", 0.9, fixed=True)),
        ("latency<0.2s", sa.Guardrail(sa.Metric("latency", "s"), 0.2, "below", fixed=True)),
        ("unsubscribed<control+0.002", sa.Guardrail("unsubscribed", -0.002, "below")),
        ("latency < control + 5%", sa.Guardrail("latency", -0.05, "below", relative=True)),
        ("latency<control-20ms", sa.Guardrail(sa.Metric("latency", "ms"), 20, "below")),
        ("sales>control-1%", sa.Guardrail("sales", -0.01, relative=True)),
        ("sales>control", sa.Guardrail("sales", 0)),
    ],
)
def test_a_guardrail_is_an_inequality(text, meant):
    assert parse_guardrail(text) == meant


@pytest.mark.parametrize("text", ["chars", "chars<", "<3", "chars<3k", "chars<control*2", "chars=3", "a<control5"])
def test_anything_else_is_no_guardrail(text):
    with pytest.raises(sa.InputError, match="like 'chars<350'"):
        parse_guardrail(text)


@pytest.mark.parametrize(
    ("given", "target", "unit"),
    [
        ({"target": "200ms"}, 200, "ms"),
        ({"target": "0.2s", "unit": "ms"}, 200, "ms"),
        ({"target": "45%"}, 0.45, None),
        ({"target": "45%", "unit": "%"}, 45, "%"),
        ({"target": "5%", "control": "0", "relative": True, "unit": "ms"}, 0.05, "ms"),
    ],
)
def test_a_target_may_carry_a_unit(given, target, unit):
    design = DesignOptions(**given).design(2, 100)
    assert (design.target, design.metric.unit) == (target, unit)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"target": "5%", "control": "0"}, "add --relative"),
        ({"target": "10k"}, "not a number"),
        ({"target": "2MB", "unit": "ms"}, "cannot be converted"),
        ({"guardrail": ["a<control"]}, "--control"),
        ({"guardrail": ["a<1"], "binary": ["b"]}, "neither"),
        ({"costs": "1,2"}, "names each arm's cost"),
        ({"costs": "0=1,0=2"}, "twice"),
        ({"items": "absent.txt"}, "no file"),
    ],
)
def test_options_that_leave_doubt_are_refused(given, message):
    with pytest.raises(sa.InputError, match=message):
        DesignOptions(**given).design(2, 100)


def test_items_and_costs_come_from_lists_or_files(tmp_path):
    (tmp_path / "items.csv").write_text("item,question\nq1,Why?\nq2,How?\n")
    (tmp_path / "costs.csv").write_text("arm,price\na,$0.25\nb,$1.50\n")
    typed = DesignOptions(items="q1,q2", costs="a=0.25, b=$1.5").design(["a", "b"], parse_budget("12.50"))
    filed = DesignOptions(items=str(tmp_path / "items.csv"), costs=str(tmp_path / "costs.csv")).design(["a", "b"], 12.5)
    assert typed == filed == sa.Design(["a", "b"], 12.5, items=["q1", "q2"], costs={"a": 0.25, "b": 1.5})
