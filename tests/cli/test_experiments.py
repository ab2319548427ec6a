import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import surearm as sa

HOSTILE = ["<script>", "=1+1", "a; rm x", "[red]", "$x^$", "@SUM(1)", "-2+3"]


def rows(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


def test_four_rounds_with_a_spreadsheet(surearm):
    surearm.init("--rounds 4")
    for number in range(1, 5):
        assert f"Round {number}" in surearm("ask exp.db -o todo.csv")
        book = openpyxl.Workbook()
        book.active.append(["round", "arm", "count", "share", "mean"])
        for row in rows("todo.csv"):
            book.active.append([*row.values(), 0.3 * (row["arm"] == "b")])
        book.save("day.xlsx")
        said = surearm("tell exp.db day.xlsx")
    assert "Certified: arm 'b' has a mean above 0." in said
    status = surearm.json("status exp.db")
    assert (status["certified"], status["arm"], status["spent"], status["round"]) == (True, "b", 900, 4)
    assert surearm.json("ask exp.db") == {"round": 4, "done": True, "counts": {}, "shares": {}}
    surearm.write("arm,value", "a,1")
    assert "finished" in surearm.refused("tell exp.db data.csv")
    assert surearm.json("tell exp.db data.csv --round 2")["spent"] == 901


def test_short_rounds_retraction_and_dropping(surearm):
    surearm.init()
    surearm.write("arm,n,mean", "b,100,0", "c,100,1")
    said = surearm("tell exp.db data.csv --key monday")
    assert "still owed 100: 'a' 100" in said
    assert "Sample-ratio mismatch" in said
    assert "still owed 100: 'a' 100" in surearm("status exp.db")
    assert surearm.json("advance exp.db") == {"round": 1, "unused": 100, "done": False}
    assert "No round is open" in surearm("advance exp.db")
    assert surearm.json("drop exp.db C") == {"dropped": "c"}
    assert "c" not in surearm.json("ask exp.db")["counts"]
    assert surearm.json("retract exp.db monday") == {"key": "monday", "observations": 200}
    assert "already retracted" in surearm("retract exp.db monday")


def test_repeats(surearm):
    surearm.init()
    surearm.write("arm,value", "a,1")
    assert "Recorded 1 observation," in surearm("tell exp.db data.csv")
    assert "no effect" in surearm("tell exp.db data.csv")
    assert surearm.json("tell exp.db data.csv --key k")["spent"] == 2
    assert surearm.json("tell exp.db data.csv --key k")["repeated"]
    surearm.write("arm,value", "a,2")
    assert "other values" in surearm.refused("tell exp.db data.csv --key k")


def test_below_from_standard_input(surearm, monkeypatch):
    surearm.init("--sequential --target 5 --direction below", arms="A,B", budget=8)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"arm,value\n" + b"A,1\nB,9\n" * 4)))
    assert "Certified: arm 'A' has a mean below 5." in surearm("tell exp.db -")


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["arm,value", "a,1", "b,NaN"], ["line 3", "'b'"]),
        (["arm,value", "a,1", "b,inf"], ["line 3", "'b'"]),
        (["arm,value", "a,1", "b,oops"], ["line 3", "'b'", "value"]),
        (["arm,value", "a,1", "b,"], ["line 3", "--skip-missing"]),
        (["arm,value", "a,1", "bb,1"], ["line 3", "nearest known name is 'b'"]),
        (["arm,n,successes", "b,5,6"], ["'b'", "successes"]),
        (["arm,n,mean", "b,-1,0"], ["'b'", "'n'"]),
        (["arm,n,mean", "b,2.5,0"], ["'b'", "'n'"]),
        (["arm,n,mean,sd", "b,5,0,-1"], ["'b'", "'sd'"]),
        (["variant,score", "a,1"], ["--arm"]),
        ([], ["data.csv"]),
    ],
)
def test_a_bad_file_records_nothing(surearm, lines, named):
    surearm.init()
    surearm.write(*lines)
    error = surearm.refused("tell exp.db data.csv")
    assert [text for text in named if text not in error] == []
    assert surearm.json("export exp.db")["log"] == []


def test_skip_missing_counts_what_it_drops(surearm):
    surearm.init()
    surearm.write("arm,value", "a,1", "", ",", "b,", "c,")
    assert "Left out 2 rows" in surearm("tell exp.db data.csv --skip-missing")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("init new.db --arms a,b --budget 9", "--rounds"),
        ("init new.db --arms a,b --budget 9 --rounds 2 --sequential", "--rounds"),
        ("init new.db --rounds 2", "--arms"),
        ("init new.db --arms a,b --budget 1 --sequential", "each of 2 arms"),
        ("init new.db --arms a,b --budget lots --sequential", "not a whole number"),
        ("init new.db --arms a,b --budget 1.000 --sequential", "not a whole number"),
        ("init new.db --arms a,b --budget 1e30 --sequential", "limit"),
        ("init new.db --arms a,a --budget 9 --sequential", "duplicate"),
        ("init new.db --arms a,,b --budget 9 --sequential", "blank"),
        ("init new.db --arms arms.txt --budget 9 --sequential", "no file"),
        ("init new.db --arms exp.db --budget 9 --sequential", "not text"),
        ("init new.db --arms 2 --budget 9 --sequential --sigma nan", "sigma"),
        ("init new.db --arms 2 --budget 9 --sequential --model bernoulli", "rate"),
        ("init new.db --from data.csv", "not a whole export"),
        ("init new.db --from exp.db", "not a whole export"),
        ("init new.db --from none.json", "cannot read"),
        ("init new.db --from none.json --budget 5", "own design"),
        ("init none/new.db --arms 2 --budget 9 --sequential", "folder"),
        ("init exp.db --arms 2 --budget 9 --sequential", "already holds"),
        ("init data.csv --arms 2 --budget 9 --sequential", "not a surearm database"),
        ("ask new.db", "no experiment"),
        ("ask .", "not a file"),
        ("ask exp.db --name other", "no experiment named"),
        ("ask exp.db -o none/todo.csv", "cannot write"),
        ("tell data.csv exp.db", "not a surearm database"),
        ("tell exp.db none.csv", "cannot read"),
        ("tell exp.db exp.db", "exp.db"),
        ("tell exp.db data.csv --round 0", "round"),
        ("tell exp.db data.csv --round 5", "not been issued"),
        ("tell exp.db data.csv --key ''", "a key is"),
        ("retract exp.db none", "no tell"),
        ("drop exp.db z", "unknown arm"),
        ("export exp.db -o exp.db", "not overwritten"),
        ("export exp.db -o .", "cannot write"),
        ("report exp.db -o exp.db", "not overwritten"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(surearm, line, reason):
    surearm.init()
    surearm.write("arm,value", "a,1")
    assert reason in surearm.refused(line)
    assert surearm.json("status exp.db")["spent"] == 0
    assert Path("data.csv").read_text() == "arm,value\na,1\n"
    assert not os.path.exists("new.db")


def test_init_says_where_htg_is_round_robin(surearm):
    said = surearm.init("--sequential", arms="200", budget="2,000")
    assert "round-robin" in said
    assert "'optimistic'" in said


@pytest.mark.parametrize(
    "lines",
    [
        ["Buy, now", "", " sale "],
        ["\ufeffarm", '"Buy, now"', "sale"],
        ["note,Arm", 'x,"Buy, now"', "y,sale", "z,sale"],
        ["arm", "Buy, now", "sale"],
        ["arm;note", "Buy, now;x", "sale;y"],
    ],
)
def test_arms_from_a_file(surearm, lines):
    surearm.write(*lines)
    surearm.init(arms="data.csv")
    assert list(surearm.json("ask exp.db")["counts"]) == ["Buy, now", "sale"]


def test_hostile_names_show_as_typed_and_are_inert_in_csv(surearm):
    surearm.init(arms=",".join([*HOSTILE, "\x1b[2J"]))
    asked = surearm("ask exp.db -o todo.csv")
    lines = Path("todo.csv").read_text().splitlines()
    surearm.write(lines[0] + ",mean", *(line + ",1" for line in lines[1:]))
    surearm("tell exp.db data.csv --key =cmd")
    for shown in (asked, surearm("status exp.db")):
        assert all(name in shown for name in [*HOSTILE, r"\x1b[2J"])
        assert "\x1b" not in shown
    assert surearm.json("status exp.db")["means"] == dict.fromkeys([*HOSTILE, "\x1b[2J"], 1)
    surearm("export exp.db -o log.csv")
    cells = [cell for name in ("todo.csv", "log.csv") for row in rows(name) for cell in row.values()]
    assert {"'=1+1", "'=cmd", "'-2+3", "'@SUM(1)", "<script>"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_export_and_restore(surearm):
    surearm.init()
    surearm.write("arm,value", "a,-1", "a,-3", "a,-8")
    surearm("tell exp.db data.csv")
    surearm("export exp.db -o backup.json")
    surearm("init copy.db --from backup.json")
    assert surearm.json("status copy.db") == surearm.json("status exp.db")
    surearm("export exp.db -o log.csv")
    last = rows("log.csv")[-1]
    assert (last["kind"], last["key"], last["n"], float(last["mean"])) == ("tell", "auto:2", "3", -4)
    assert float(last["sd"]) == pytest.approx(13**0.5)


def test_json_stays_json_at_the_limits(surearm):
    surearm("init exp.db --arms a --budget 9 --sequential --sigma 1e-80 --false-rate none")
    surearm.write("arm,value", "a,1e80", "a,-1e79")
    surearm("tell exp.db data.csv")
    assert surearm.json("status exp.db")["probability"] == 1
    assert "Infinity" not in surearm.out


@pytest.mark.parametrize(
    "line", ["status exp.db", "tell exp.db", "drop exp.db", "retract exp.db", "export exp.db -o", "init new.db --from"]
)
def test_a_url_in_the_wrong_place_keeps_its_password(surearm, line):
    surearm.init()
    assert "hunter2" not in surearm.refused(line, "postgresql://me:hunter2@host/db")


def test_named_experiments_on_postgresql(surearm, postgres_url):
    password = postgres_url.partition("@")[0].rpartition(":")[2]
    for name in ("one", "two"):
        surearm(f"init --name {name} --arms a,b --budget 60 --rounds 2 --sigma 1 --false-rate none", postgres_url)
    surearm.write("arm,value", "a,1")
    surearm("tell --name one", postgres_url, "data.csv")
    assert [surearm.json(f"status --name {name}", postgres_url)["spent"] for name in ("one", "two")] == [1, 0]
    error = surearm.refused("status", postgres_url)
    assert "'one', 'two'" in error
    assert f":{password}@" not in error


def test_daily_commands_import_nothing_heavy_and_print_in_any_encoding(surearm):
    surearm.init("--rounds 1", arms="日本,b", budget=4)
    surearm.write("arm,value", "日本,5", "日本,6", "b,1", "b,2")
    script = """if True:
        import contextlib, sys
        from surearm.cli import main
        for line in ["ask exp.db", "tell exp.db data.csv", "status exp.db"]:
            sys.argv[1:] = line.split()
            with contextlib.suppress(SystemExit):
                main()
        print(sorted({"numba", "scipy", "pandas", "alembic", "matplotlib"} & set(sys.modules)))
    """
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stderr == ""
    assert r"Certified: arm '\u65e5\u672c'" in done.stdout
    assert done.stdout.splitlines()[-1] == "[]"


@pytest.mark.parametrize("rows", [[["Arm", "note"], [1, "x"], ["robot arm", "y"]], [[1], ["robot arm"]]])
def test_arms_from_a_workbook(surearm, rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    book.save("arms.xlsx")
    surearm.init(arms="arms.xlsx")
    assert list(surearm.json("ask exp.db")["counts"]) == ["1", "robot arm"]


def test_the_rows_of_a_table_are_not_taken_for_arms(surearm):
    surearm.write("caption,rating", "a,1", "b,2")
    assert "no column 'arm'" in surearm.refused("init exp.db --arms data.csv --budget 9 --rounds 1")


@pytest.mark.parametrize("command", ["ask", "export", "report"])
def test_text_is_never_written_over_a_workbook(surearm, command):
    surearm.init()
    Path("day1.xlsx").write_bytes(b"PK")
    assert ".csv" in surearm.refused(f"{command} exp.db -o day1.xlsx")
    assert Path("day1.xlsx").read_bytes() == b"PK"


def test_a_spent_budget_with_a_short_round_says_how_to_finish(surearm):
    surearm.init("--rounds 1", arms="a,b", budget=100)
    surearm.write("arm,shown,clicks", "a,52,3", "b,48,9")
    assert "`advance` closes" in surearm("tell exp.db data.csv --trials shown --successes clicks")
    assert "2 short of its request" in surearm("advance exp.db")
    surearm("export exp.db -o exp.json")
    assert surearm("init copy.db --from exp.json").startswith("Restored")


def test_years_are_rounds_and_their_mismatches_are_summed_up(surearm):
    surearm.init("--rounds 9 --control a", budget=9000)
    surearm.write("year,arm,n,mean", *(f"{year},{arm},0" for year in range(1997, 2003) for arm in ("a,9", "b,200")))
    told = surearm.json("tell exp.db data.csv --round-column year")
    assert told["round"] == 6
    assert "at least 4 later rounds" in told["warnings"][1]


def test_the_ask_that_stops_early_gives_the_verdict(surearm):
    surearm.init("--rounds 3 --stop-early", arms="a,b")
    surearm.write("arm,n,mean", "a,150,2", "b,150,0")
    assert "whether to stop early" in surearm("tell exp.db data.csv")
    assert "Certified: arm 'a'" in surearm("ask exp.db")


def test_a_small_share_is_not_shown_as_zero(surearm):
    surearm.init("--rounds 1", arms="25000", budget=25_000)
    assert surearm("ask exp.db").endswith(" 0.004%")


def test_a_growing_sheet_must_replace_or_add(surearm):
    surearm.init()
    lines = ["arm,value", *(f"{'abc'[i % 3]},{i * i % 97 / 7:.3f}" for i in range(61))]
    surearm.write(*lines[:-1])
    surearm("tell exp.db data.csv")
    surearm.write(*lines)
    assert "--replace; if its rows are all new, with --add" in surearm.refused("tell exp.db data.csv")
    assert "only one of" in surearm.refused("tell exp.db data.csv --replace --add")
    told = surearm.json("tell exp.db data.csv --replace")
    assert (told["spent"], told["replaced"], told["restated"]) == (61, 20, [1])
    assert surearm.json("tell exp.db data.csv --add")["spent"] == 122


def test_a_test_set_with_prices_and_a_guardrail(surearm):
    surearm.write("why", "how", "=who", "when", name="items.txt")
    options = "--items items.txt --costs a=0.25,b=0.5 --control a --metric right --guardrail 'wait<200ms' --rounds 1"
    assert "on 4 items and a budget of 2.25" in surearm(
        f"init exp.db --arms a,b --budget 2.25 {options} --false-rate none"
    )
    asked = surearm.json("ask exp.db -o todo.csv")
    assert (asked["counts"], asked["items"]["a"]) == ({"a": 3, "b": 3}, asked["items"]["b"])
    surearm.write("arm,case,right,wait", *(f"{row['arm']},{row['item']},PASS,0.1 s" for row in rows("todo.csv")))
    assert "no column 'item'" in surearm.refused("tell exp.db data.csv")
    assert surearm.json("tell exp.db data.csv --item case")["spent"] == 2.25
    assert surearm.json("status exp.db")["guardrails"][0]["mean"] == 100


def test_days(surearm, monkeypatch):
    line = "--arms new,old,bad --control old --model bernoulli --budget 3000 --days 4 --false-rate none"
    assert "about 3,000 observations, by the rule htg, over 4 days" in surearm(f"init exp.db {line} --seed 1")
    assert len({surearm.json(f"init {name}.db {line}")["design"]["seed"] for name in "ab"}) == 2
    assert "Day 1 of 4" in surearm("ask exp.db")
    counts = ["new,250,60", "old,300,30", "bad,250,0"]
    surearm.write("day,arm,n,successes", *(f"2026-03-0{day},{each}" for day in (1, 2) for each in counts))
    assert "up to day 2" in surearm("tell exp.db data.csv --round-column day")
    assert "first seen" in surearm.refused("tell exp.db data.csv --round-column day --cumulative")
    assert "Closed day 2 of 4" in surearm("advance exp.db")
    asked = surearm.json("ask exp.db")
    assert (asked["day"], list(asked["shares"]), asked["weights"][2]) == (3, ["new", "old", "bad"], 0)
    assert sum(asked["weights"]) == pytest.approx(1)
    monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{i}\n" for i in range(200))))
    assigned = surearm.json("assign exp.db -")["arms"]
    assert set(assigned.values()) == {"new", "old"}
    assert surearm("assign exp.db 7") == assigned["7"]
    assert surearm("assign exp.db 7 8") == f"user,arm 7,{assigned['7']} 8,{assigned['8']}"
    assert surearm("finish exp.db").startswith("Certified: arm 'new'")
    surearm.write("day,arm,n,successes", "2026-03-02,new,250,61", "2026-03-09,new,70,1")
    said = surearm("tell exp.db data.csv --round-column day")
    assert "Restated day 2" in said
    assert "Left out 70 observations from after" in said


def test_assign_prints_exact_ids_and_guards_only_a_file(surearm, monkeypatch):
    surearm.init("--days 3")
    ids = ["ann", "+15551234567", "=1+1", "Zoë, Jr"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(ids).encode("utf-8-sig")), "cp1252"))
    surearm("assign exp.db -")
    with sa.Experiment.open("exp.db") as exp:
        assert list(csv.reader(surearm.out.splitlines()))[1:] == [[user, exp.assign(user)] for user in ids]
    assert "\r" not in surearm.out
    surearm("assign exp.db -o arms.csv =1+1")
    assert Path("arms.csv").read_text().splitlines()[1].startswith("'=1+1,")


def test_add_says_when_and_at_what_price(surearm):
    surearm.init("--rounds 4 --max-arms 9")
    surearm("ask exp.db")
    assert surearm("add exp.db x") == "Added 'x'. It is asked for from round 2 on."
    assert surearm("add exp.db y --cost 0.5").startswith("Added 'y', at 0.5 an observation.")


def test_advance_to_a_day_is_safe_to_repeat(surearm):
    surearm.init("--days 5")
    assert surearm("advance exp.db --day 2").startswith("Closed day 2 of 5.")
    assert surearm.json("ask exp.db")["day"] == 3
    assert surearm("advance exp.db --day 2").startswith("Day 2 was closed already.")
    assert surearm.json("ask exp.db")["day"] == 3


def test_an_arm_joins(surearm):
    surearm.init("--rounds 3 --stop-early --max-arms 4")
    assert surearm("add exp.db d --cost 2") == "Added 'd', at 2 an observation. It is asked for from round 1 on."
    assert "d" in surearm.json("ask exp.db")["counts"]
    assert "no room for 'e'" in surearm.refused("add exp.db e")
