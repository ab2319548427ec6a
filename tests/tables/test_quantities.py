import pytest

from surearm.errors import InputError
from surearm.quantities import convert, parse_quantity


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("5,122", None, (5122, None)),
        ("0,5", None, (0.5, None)),
        ("1.234", "ms", (1.234, None)),
        (" -1.5e3\n", None, (-1500, None)),
        ("PASS", None, (1, None)),
        ("Fail", None, (0, None)),
        ("1.23 s", None, (1.23, "s")),
        ("1.23 s", "ms", (1230, "s")),
        ("830msec", "seconds", (0.83, "ms")),
        ("12 \N{MICRO SIGN}s", "ns", (12000, "us")),
        ("5,122 ns/iter", "us", (5.122, "ns")),
        ("0m1.234s", "ms", (1234, "s")),
        ("1:02:03.5", None, (3723.5, "s")),
        ("0 days 00:00:00.085000", "ms", (85, "s")),
        ("12 MiB", "kB", (12582.912, "MiB")),
        ("3 GB/s", "MB/ms", (3, "GB/s")),
        ("85%", None, (0.85, "%")),
        ("85 %", "%", (85, "%")),
        ("($1,200.50)", "USD", (-1200.5, "$")),
        ("120 tokens", "token", (120, "tokens")),
    ],
)
def test_quantities(text, unit, expected):
    value, found = parse_quantity(text, unit)
    assert (value, found) == (pytest.approx(expected[0], rel=1e-14), expected[1])


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "ms", "1 2", "0x10", "1_0", "1.2.3", "10²", "5 ms 3"])
def test_what_is_no_number(text):
    with pytest.raises(InputError, match="not a finite number"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("old", "new"), [("s", "MB"), ("%", "ms"), ("€", "$"), ("Mb", "MB"), ("MB/s", "MB"), ("k", "M")]
)
def test_units_of_different_kinds(old, new):
    with pytest.raises(InputError, match="cannot be converted"):
        convert(1.0, old, new)
