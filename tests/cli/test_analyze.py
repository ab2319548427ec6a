import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

INPUTS = Path(__file__).parents[1] / "tables/inputs"
BENCHMARK = "--arm name --value real_time --direction below"
GROWTHBOOK = "two_metrics.csv --arm variation --n users --successes totalValue --control old"
META = "blank_results.csv --arm 'Ad name' --n Impressions --successes Results --control old"
GA4 = "--arm Variant --n Sessions --successes 'Key events' --control red"
ADS = "--n Impr. --successes Clicks --control red"
POSTHOG = "extra_group.csv --arm variant --n users --successes converted --control control"


@pytest.fixture(autouse=True)
def inputs(surearm):
    shutil.copytree(INPUTS, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("line", "means", "certified"),
    [
        (f"unit_column.csv {BENCHMARK} --control BM_old --unit us", [851.9, 1298.9], None),
        (f"aggregate_rows.csv {BENCHMARK} --target 700ns", [847.2, 794.3], None),
        ("durations.csv --target 10ms --direction below", [12.4, 1250], None),
        ("timings.json --arm command --value times --target 90ms --direction below", [120.611, 98.449], None),
        (f"{GROWTHBOOK} --where metric=Bought", [0.1, 0.085], None),
        (f"{META} --blank-as-zero", [0.005, 0.004], None),
        (f"dashed_results.csv --arm Campaign {ADS} --blank-as-zero", [0.03, 0.05, 0], "blue"),
        (f"total_rows.csv --arm 'Ad group' {ADS}", [0.03, 0.05, 0.03], "blue"),
        (f"compact_dates.csv {GA4} --round-column Date", [0.0305, 0.051], "blue"),
        ("rates.csv --arm variant --n visitors --mean rate --control A", [0.042, 0.065], "B"),
        ("rates.csv --arm variant --n visitors --mean rate --control A --model bernoulli", [0.042, 0.065], "B"),
        (f"{POSTHOG} --where 'variant!=$multiple'", [0.1, 0.13], "test"),
        ("pass_fail.csv --arm prompt --value status --control terse", [0.6, 0.9], None),
        ("pass_fail.csv --arm prompt --value status --control terse --item case", [0.6, 0.9], None),
        ("samples.jsonl --target 90%", [0.6, 0.9], None),
        ("day1.csv.gz --target 5", [2, 4], None),
        ("wide.csv --control old", [12.1, 10.2], None),
    ],
)
def test_what_real_tools_write(surearm, line, means, certified):
    found = surearm.json(f"analyze {line}")
    assert list(found["means"].values()) == pytest.approx(means, rel=1e-4)
    assert found["passed"] == ([certified] if certified else [])
    assert not re.search("(?i)budget|mismatch|short of its|asked", surearm(f"analyze {line}"))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"unit_column.csv {BENCHMARK}", "--unit"),
        ("durations.csv", "--unit"),
        (GROWTHBOOK, "--where"),
        (f"stacked_tables.csv {GA4}", "--table"),
        (META, "--blank-as-zero"),
        ("monday.csv --control odl", "nearest known name is 'old'"),
        ("monday.csv --shares 90,10", "names each arm's share"),
        ("monday.csv --shares old=1", "none for arm 'new'"),
        ("monday.csv --guardrail 'errors<1'", "no column 'errors'"),
        ("monday.csv -o monday.xlsx", "reports as .html"),
    ],
)
def test_refusals_name_what_settles_them(surearm, line, reason):
    assert reason in surearm.refused(f"analyze {line}")


@pytest.mark.parametrize(("shares", "odd"), [("even", False), ("50/50", False), ("old=55%,new=45%", True)])
def test_the_split_is_checked_against_stated_shares(surearm, shares, odd):
    assert ("Sample-ratio" in surearm(f"analyze monday.csv --control old --shares {shares}")) == odd


def test_a_guardrail_of_counts_blocks_the_arm_that_breaks_it(surearm):
    surearm.write("arm,n,bought,left", "old,50000,2000,250", "loud,50000,2900,600", "calm,50000,2400,255")
    line = "analyze data.csv --successes bought --control old"
    assert surearm.json(line)["passed"] == ["loud", "calm"]
    found = surearm.json(line, "--guardrail", "left<control+0.002", "-o", "page.html")
    assert (found["passed"], found["guardrails"][0]["mean"]) == (["calm"], 255 / 50000)
    assert found["design"]["guardrails"][0]["model"] == {"name": "bernoulli"}
    page = Path("page.html").read_text()
    assert "calm" in page
    assert "budget" not in page.lower()


def test_nothing_is_compiled(surearm):
    surearm.write("arm,n,successes", "old,2000,200", *(f"{i},2000,{200 + 2 * i}" for i in range(27)))
    script = "import sys, surearm as sa; print(sa.analyze('data.csv', control='old').bar, 'numba' in sys.modules)"
    bar, compiled = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (float(bar) > 2.4, compiled) == (True, "False")
