import pytest


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("analyze data.csv --metric a --metric b", "--metric"),
        ("analyze data.csv --n a --trials=b", "--trials"),
        ("report exp.db -o a.html --output b.html", "--output"),
        ("plan --arms 2 --arms 3", "--arms"),
    ],
)
def test_an_option_is_given_once(surearm, line, name):
    assert f"'{name}' is given twice" in surearm.refused(line)


def test_an_option_of_several_values_is_repeated(surearm):
    surearm.write("arm,value,os", "a,1,x", "a,2,y", "a,9,z")
    assert surearm.json("analyze data.csv --target 0 --where os=x --where os=y")["means"] == {"a": 1.5}
