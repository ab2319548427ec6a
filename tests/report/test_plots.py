import io
import subprocess
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure
from report.cases import HOSTILE, case, design, plan

import surearm as sa
from surearm.report.figure import literal_style, wrapped


def texts(labels):
    return [label.get_text() for label in labels]


def test_hostile_names_are_drawn_as_typed():
    figure = case("hostile").plot()
    arms, allocation, _ = figure.axes
    assert sorted(texts(arms.get_yticklabels())) == sorted(HOSTILE)
    assert {"_hidden", "$x^$", "<script>"} <= set(texts(allocation.get_legend().get_texts()))
    assert figure._repr_png_().startswith(b"\x89PNG")  # as a formula, $x^$ would raise


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently does not support", "error")
@pytest.mark.parametrize("name", ["empty", "outlier", "many"])
def test_awkward_results_are_drawn(name):
    before = dict(matplotlib.rcParams.copy().items())
    figure = case(name).plot()
    figure.savefig(io.BytesIO(), dpi=30)
    assert isinstance(figure, Figure)
    assert figure.get_suptitle().replace("\n", " ").startswith(case(name).verdict)
    assert len(figure.axes) == (1 if name == "empty" else 3)
    assert dict(matplotlib.rcParams.copy().items()) == before


def test_simulations_and_comparisons_draw_their_rates():
    comparison = sa.compare(design(["$x^$", "b"], 40), [0.5, 0], rules=["htg", "uniform"], reps=200)
    true = comparison.plot().axes[0]
    assert texts(true.get_yticklabels()) == ["htg", "uniform"]
    rates = [comparison[rule].certified_true for rule in ("htg", "uniform")]
    assert [list(line.get_xdata()) for line in true.lines[::2]] == [[rate.low, rate.high] for rate in rates]
    assert str(comparison.difference("uniform", "htg")).split()[0] in comparison._repr_html_()
    spending = comparison["uniform"].plot().axes[1]
    assert texts(spending.get_yticklabels()) == ["$x^$", "b"]
    assert [line.get_xdata()[0] for line in spending.lines[1::2]] == [20, 20]


def test_a_plan_draws_each_rules_curve():
    legend = plan().plot().axes[1].get_legend()
    assert texts(legend.get_texts()) == [*plan().rules, "the goal, 90%", "your budget, 300"]


def test_long_names_keep_both_ends():
    assert wrapped("start-" + "x" * 200 + "-end", 10, 2) == "start-xxxx\n…xxxxx-end"
    assert wrapped("色" * 8, 10) == "色色色色色\n色色色"
    assert wrapped("a\nb") == "a\\nb"


def test_a_letter_that_the_usual_font_lacks_gets_another():
    assert len(literal_style("é")["fontfamily"]) == 1
    with matplotlib.rc_context({"font.family": "cmtt10"}):
        assert len(literal_style("Ж")["fontfamily"]) == 2


def test_a_page_needs_no_matplotlib_and_a_plot_no_pyplot():
    code = """
import sys, surearm as sa
result = sa.Experiment(sa.Design(2, 10, false_rate=None)).result()
result.report(), result._repr_html_()
assert "matplotlib" not in sys.modules
result.plot()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
