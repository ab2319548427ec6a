import io
import subprocess
import sys

import pytest

from surearm.errors import InputError
from surearm.tables import read_table, sources, text

CLEAN = "arm,value\nZoë,1234.5\nb,-2\nZoë,0.5\n"
EXPECTED = {"Zoë": (2, 617.5), "b": (1, -2.0)}


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ", " , ", "  ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,\n", "\n  \n", "\r\r\n")),
        CLEAN.rstrip(),
        CLEAN.replace("arm,value", " ARM ,Value"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.replace("-2", "(2)"),
        CLEAN.replace("Zoë,0.5", "Zoe\u0308,.5"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("1234.5", "1\u202f234.5"),
        CLEAN.replace("b,-2", '"b", "-2"'),
        CLEAN.replace("b,", "# a remark\narm,value\n---,---\nb,"),
        CLEAN + "Total,1233\n",
        CLEAN.replace(",", " ").replace("b ", "# a longer remark\nb "),
        "note;arm;value\n# 1;Zoë;1234,5;\n# 2;b;-2;\n# 3;Zoë;0,5;\n",
        "Results, by arm and value\nExported:,today,by me\n\n" + CLEAN,
        "sep=;\narm;value\nZoë;1.234,5\nb;-2\nZoë;0,5\n",
        "arm,value\nZoë,$1234.50\nb,-$2\nZoë,$0.50\n",
        'note,value,arm\n"two\nlines",1234.5,Zoë\n5" disk,-2,b\n,0.5,Zoë\n',
        "note,value,arm\nx,1234.5,Zoë\ny,-2,b\nz,0.5,Zoë\nTotal,1233,\n",
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == EXPECTED


def test_utf8_is_not_taken_for_cp1252(read):
    assert read("arm,value\na,\u22122.25\n") == {"a": (1, -2.25)}


def test_arm_names_are_text(read):
    names = ["01", "1", "1.10", "1.1", "NA", "#1", "total", "sum"]
    assert list(read("arm,value\n" + "".join(f"{name},1\n" for name in names))) == names


@pytest.mark.parametrize(
    ("content", "options", "means"),
    [
        ("arm,value\na,TRUE\nb,false", {}, [1, 0]),
        ("arm;value\na;12,5 %\nb;0", {}, [0.125, 0]),
        ("arm,value\na,1.234\nb,500", {}, [1.234, 500]),
        ("arm\tvalue\na\t1.234\nb\t2", {}, [1.234, 2]),
        ("arm;value\na;1.234\nb;0,5", {}, [1234, 0.5]),
        ("arm;value\na;1,234\nb;0,5", {}, [1.234, 0.5]),
        ("arm;value\na;1.234", {"decimal": ","}, [1234]),
        ("arm;value\na;1.234", {"decimal": "."}, [1.234]),
        ('arm,value\na,"1,234"\nb,"1,234,567"', {}, [1234, 1234567]),
        ('arm,n,successes\na,"1,000",10', {}, [0.01]),
        ("arm;n;successes\na;1.000;10", {}, [0.01]),
    ],
)
def test_numbers(read, content, options, means):
    assert [mean for _, mean in read(content, **options).values()] == means


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        *(
            (f"arm,value\na,1.5\n\nb,{cell}\n", ["line 4", "column 'value'", "arm 'b'"])
            for cell in ("NaN", "inf", "-Infinity", "abc", "1e81", "1e999", "", "0x10", "1_0", "1 2", "10²", "1.2.3")
        ),
        ("arm;value\na;1.234\n", ["line 2", "'1.234'", "--decimal"]),
        ("arm\tvalue\na\t987\nb\t1.234\n", ["line 3", "--decimal"]),
        ('arm,value\na,"1,234"\n', ["line 2", "'1,234'", "--decimal"]),
        ("arm;value\na;1,5\nb;2.5\n", ["line 2", "line 3", "decimal mark"]),
        ("arm,value\na,1,5\n", ["line 2", "more cells"]),
        ("arm,value,\na,1,5\n", ["line 2", "more cells"]),
        ("arm,value\na,$1\nb,€2\n", ["different units"]),
        ("arm,value\na,5%\nb,7\n", ["different units"]),
        ('arm,value,note\na,1,"oops\nb,2,x\n', ["line 2", "quote"]),
        ('arm,value,note\na,1,"x\ny"\nb,?,z\n', ["line 4"]),
        ("arm,value\n,1\n", ["line 2", "arm is missing"]),
        ("arm,value\na,1\nb,2\nTotal,7\n", ["line 4", "totals"]),
        ("arm,value\na,1\nb,2\nAverage,1.5\n", ["line 4", "totals"]),
        ("day,arm,value\n1,a,1\n1,b,2\n2,a,3\n2,b,5\nTotal,a,4\nTotal,b,7\n", ["line 6", "totals"]),
        ("arm,value\n\x1b[31m,\x1b[2J\n", [r"'\x1b[31m'", r"'\x1b[2J'"]),
        ("", ["empty"]),
        ("arm,value\n\n", ["no rows"]),
        (b"\x1f\x8b\x08\x00\x00\x00", ["damaged"]),
        (b"\x01\x00\x02\x00\x00\xfe", ["not text", "format is unknown"]),
        (b"%PDF-1.7\n", ["is a PDF", "JSON"]),
        (b"SQLite format 3\x00", ["SQLite"]),
        (b"\x28\xb5\x2f\xfd\x00", ["zstd"]),
        ("<!DOCTYPE html><table>", ["HTML"]),
        ('{"arm": "a", "value": 1}\n{"arm": "b"', ["JSON is damaged", "line 2"]),
        (b"PK\x03\x04broken", ["damaged"]),
        (b"PAR1broken", ["damaged"]),
        pytest.param("arm,value\n" + "x" * 2_000_000, ["limit"], id="long line"),
    ],
)
def test_refusals(refusal, content, parts):
    message = refusal(content)
    assert [part for part in ["data.csv", *parts] if part not in message] == []
    assert message.isprintable()


def test_missing_values(save, refusal):
    content = "arm,value\na,1\na,\n,\nb,NA\nb,3\n"
    assert all(part in refusal(content) for part in ("line 3", "line 5", "--skip-missing"))
    table = read_table(save(content), skip_missing=True)
    assert (table.skipped, [g.summary[:2] for g in table.groups]) == (2, [(1, 1), (1, 3)])
    assert read_table(save("arm,value\na,NaN\n"), skip_missing=True).skipped == 1


def test_blocks_do_not_change_the_result(monkeypatch, read, refusal):
    monkeypatch.setattr(text, "BLOCK", 40)
    content = "arm;value;note\n" + "a;1.000;x\n" * 20 + 'b;2;"one\ntwo\nthree"\n' * 20 + "\n" * 100 + "c;0,5;\n"
    assert read(content) == read(content.encode("utf-16")) == {"a": (20, 1000), "b": (20, 2), "c": (1, 0.5)}
    assert "line 183" in refusal(content + "c;oops;\n")


def test_blocks_that_keep_ending_inside_quotes(monkeypatch, read):
    monkeypatch.setattr(text, "BLOCK", 7)
    assert read("arm,value,note\n" + 'a,1,"one\n""two""\nthree"\n' * 30) == {"a": (30, 1)}


def test_limits_and_paths(monkeypatch, refusal, tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="cannot read"):
            read_table(path)
    assert "100,000 arms" in refusal("arm,value\n" + "".join(f"{i},1\n" for i in range(100_001)))
    monkeypatch.setattr(sources, "MAX_BYTES", 10)
    assert "more than 10 bytes" in refusal(CLEAN)


def test_standard_input(monkeypatch, save):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-") == read_table(save(CLEAN))


def test_imports_stay_light(save):
    code = (
        "import sys, surearm.tables as t; assert 'pyarrow' not in sys.modules;"
        "t.read_table(sys.argv[1], skip_missing=True, round_column='day'); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, save("day,arm,value\n1,a,5%\n \n1,b,\n")], check=True)
