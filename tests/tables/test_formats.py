from datetime import date, timedelta

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from surearm.errors import InputError
from surearm.tables import arm_text, read_arms, read_means, read_table

DATA = {"day": [date(2024, 1, 2)] * 3, "arm": [0, 1, 0], "value": [1.234, 5.0, 1.234], "tags": [[1], [], None]}
EXPECTED = [("2024-01-02", "0", (2, 1.234, 0, 0)), ("2024-01-02", "1", (1, 5, 0, 0))]


def found(source, **options):
    return [(g.round, g.arm, g.summary) for g in read_table(source, round_column="day", **options).groups]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize(
    "frame",
    [
        pa.table(DATA),
        pl.DataFrame(DATA),
        pl.DataFrame(DATA).with_columns(pl.col("arm").cast(pl.String).cast(pl.Categorical)),
        pd.DataFrame(DATA).set_index("arm"),
        pd.DataFrame(DATA).astype({"arm": float, "day": "datetime64[ns]"}),
        pd.DataFrame(DATA).astype({"arm": "category", "value": "Float64"}),
        pd.DataFrame({**DATA, "arm": [0, "1", 0.0], "value": [1.234, "5", 1.234]}),
    ],
)
def test_frames(frame):
    assert found(frame) == EXPECTED


def test_parquet(tmp_path):
    pl.DataFrame(DATA).write_parquet(tmp_path / "data")
    assert found(tmp_path / "data") == EXPECTED


def test_frame_digest():
    table = pa.table(DATA)
    digest = read_table(table).digest
    assert digest == read_table(pa.concat_tables([table[:1], table[1:]])).digest
    assert digest != read_table(pa.table({**DATA, "day": [date(2024, 1, 3)] * 3})).digest


def test_gaps_in_frames():
    frame = pd.DataFrame({"arm": ["a", "b", None], "value": [True, None, None]})
    with pytest.raises(InputError, match="row 2, column 'value', arm 'b'"):
        read_table(frame)
    table = read_table(frame, skip_missing=True)
    assert (table.skipped, table.groups[0].binary) == (1, True)
    assert read_table(pl.DataFrame({"arm": ["a"], "value": [float("nan")]}), skip_missing=True).skipped == 1
    with pytest.raises(InputError, match="row 1, column 'value', arm 'a'"):
        read_table(pl.DataFrame({"arm": ["a"], "value": [float("inf")]}), skip_missing=True)


@pytest.mark.parametrize("source", [None, [1], pd.Series([1]), pl.Series([1]), pd.DataFrame()])
def test_other_objects(source):
    with pytest.raises(InputError):
        read_table(source)


def test_workbook(tmp_path):
    day = date(2024, 1, 2)
    rows = [["Day", "Arm", "Value"], [day, 0.0, 1.234], [], [day, "1", "5,0"], [day, 0, 1.234], ["Total", None, 7.468]]
    rows = [[], [], *([None, *row] for row in rows)]
    path = workbook(tmp_path, notes=[["read me"]], results=rows)
    assert found(path) == EXPECTED
    assert [g.where for g in read_table(path).groups] == ["row 4", "row 6"]
    path = workbook(tmp_path, one=rows, two=rows)
    assert found(path, sheet="Two") == EXPECTED
    assert read_table(path, sheet="one").digest != read_table(path, sheet="two").digest
    for sheet in (None, "three"):
        with pytest.raises(InputError, match="'one', 'two'"):
            read_table(path, sheet=sheet)
    with pytest.raises(InputError, match=r"'one', 'two'\. Save"):
        read_means(path)


def test_unused_columns_never_reject_a_frame():
    frame = pd.DataFrame({"arm": ["a", "a"], "value": [1, 3], "odd": [object(), {1}], 3: [1j, 2j]})
    frame = frame.assign(band=pd.cut(frame.value, 2), month=pd.period_range("2026-01", periods=2, freq="M"))
    frames = [
        pd.concat([frame, frame.band], axis=1),
        pl.LazyFrame({"arm": "a", "value": [1, 3], "odd": [{"x": 1}] * 2}),
    ]
    frames.append(pl.DataFrame({"arm": "a", "value": [1, 3], "odd": [object(), object()]}))
    frames.append(pa.table({"arm": ["a", "a"], "value": [1, 3], "odd": [pa.MonthDayNano([1, 2, 3]), None]}))
    for each in frames:
        table = read_table(each)
        assert table.groups[0].summary[:2] == (2, 2)
        assert len(table.digest) == 64
        assert table.fingerprint["runs"]
    assert read_table(frame.assign(n=5), successes="value").groups[0].summary.n == 10


@pytest.mark.parametrize("names", [[0.0, 1.5], [True, False], [1, 2], ["x", "y"], pd.cut([1, 9], [0, 5, 10])])
def test_categorical_arms_are_spelled_as_plain_ones(names):
    frame = pd.DataFrame({"arm": names, "value": 1})
    for each in (frame.astype({"arm": object}), frame.astype({"arm": "category"})):
        assert [g.arm for g in read_table(each).groups] == list(map(arm_text, names))


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_typed_durations(unit, tmp_path):
    frame = pa.table({"arm": ["a"], "value": pa.array([timedelta(milliseconds=85)], pa.duration(unit))})
    book = workbook(tmp_path, times=[["arm", "value"], ["a", timedelta(milliseconds=85)]])
    for source in (frame, frame.to_pandas(), pl.from_arrow(frame), book):
        assert read_table(source, unit="ms").groups[0].summary.mean == pytest.approx(85)
        assert (read_table(source).unit, read_table(source).groups[0].summary.mean) == ("s", pytest.approx(0.085))


def test_errors_and_uncalculated_formulas_are_counted(tmp_path):
    rows = [["arm", "value"], ["a", 1], ["#N/A", "#DIV/0!"], ["=A2", "=B2"], ["a", "=B2"], ["a", 3], ["=A2", "=B2"]]
    path = workbook(tmp_path, results=[[], *([None, *row] for row in rows)])
    with pytest.raises(InputError, match="row 4"):
        read_table(path)
    table = read_table(path, skip_missing=True, blank_as_zero=True)
    assert (table.missing, [g.summary[:2] for g in table.groups]) == ({"": 3, "a": 1}, [(2, 2)])


def test_a_stray_cell_on_another_sheet(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path, notes=[["x"]], results=[["arm", "value"], ["a", 1]]))
    book["notes"]["XFD1048576"] = 1
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").groups[0].summary.n == 1
    with pytest.raises(InputError, match="stray cell"):
        read_table(tmp_path / "book.xlsx", sheet="notes")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("a\n\nb c\n", ["a", "b c"]),
        ('arm\nBig, bold\n"say ""hi"""\n', ["Big, bold", 'say "hi"']),
        ('"Wow" she said\nSale, now\n', ['"Wow" she said', "Sale, now"]),
        ("day;arm\n1;a\n1;b\n# a; long; remark\n2;a\n", ["a", "b"]),
    ],
)
def test_lists_of_arms(save, content, names):
    assert read_arms(save(content)) == names
