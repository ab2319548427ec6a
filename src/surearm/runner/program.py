"""A sampler that runs a program for each observation, and reads what it prints."""

import json
import math
import os
import re
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from surearm.design import Design
from surearm.errors import InputError, MeasurementError
from surearm.limits import MAX_VALUE
from surearm.quantities import convert, is_unit, parse_quantity
from surearm.runner.commands import Command, execute, last_line, tail
from surearm.runner.samplers import Sampler

_LABEL = re.compile(r"[^:=]*[^\d:=][:=]|[^:=]*[^\W\d]\w*[:=]")
_PAIR_END = r"(?=[,;]?[ \t]+[^\s=]+[ \t]*=|[,;][^\W\d][^\s=]*=|[,;]?\s*$)"
_UNIT_AFTER = re.compile(r" ?([^\W\d_]+(?:/[^\W\d_]+)?)(?![\w=:])")


class Program:
    """Runs on any worker, and returns the end of the output."""

    def __init__(self, text: str, design: Design, timeout: float) -> None:
        self._command, self._timeout = Command(text), timeout
        self.group = uuid.uuid4().hex
        items = design.items
        if items is None and "item" in self._command.fields:
            raise InputError("the command has {item}, and the experiment no test set: give init --items")
        if items is not None and "index" in self._command.fields:
            raise InputError("the experiment has a test set, so the command takes {item}, and no {index}")
        self._check("arm", design.arms)
        if items is not None and not isinstance(items, int):
            self._check("item", map(str, items))

    def _check(self, field: str, names: Iterable[str]) -> None:
        self._command.check(field, names, f", or read the variable SUREARM_{field.upper()}")

    def sampler(self, design: Design, pattern: str | None) -> Sampler:
        function = self.measure if design.items is None else self.grade
        return Sampler(function, design, Reader(design, pattern))

    def measure(self, arm: str, n: int, start: int) -> str:
        return self._output({"arm": arm, "index": str(start)})

    def grade(self, arm: str, item: Any) -> str:
        return self._output({"arm": arm, "item": str(item)})

    def _output(self, fields: dict[str, str]) -> str:
        self._check("arm", [fields["arm"]])  # it may have just joined
        words = self._command.filled(fields)
        environment = os.environ | {f"SUREARM_{name.upper()}": value for name, value in fields.items()}
        with tempfile.TemporaryFile() as output:
            execute(words, self._timeout, output=output, environment=environment, group=self.group)
            return tail(output)


class Reader:
    """Turns a program's output into an observation. It sees every output, so it notices mixed units."""

    def __init__(self, design: Design, pattern: str | None) -> None:
        questions, self._columns, self._labels = design.questions, design.all_columns, design.labels
        self._optional = {*self._columns} - {name for each in questions for name in (each.metric.name, each.metric.per)}
        self._units = {each.name: each.unit for each in design.metrics if each.unit}
        self._binary = {each.metric.name for each in questions if each.binary and each.metric.per is None}
        # Where less is better, a program that says "failed" has not scored a splendid 0.
        self._worded = self._binary | {each.metric.name for each in questions if each.sign > 0 and not each.metric.unit}
        self.units: dict[str, str] = {}  # the first of each column that the design gives none
        try:
            self._pattern = None if pattern is None else re.compile(pattern)
        except re.error as error:
            raise InputError(f"cannot read the pattern: {error}") from None
        if self._pattern and len(self._columns) > 1 and set(self._columns) - set(self._pattern.groupindex):
            groups = " and ".join(f"(?P<{name}>...)" for name in self._columns)
            raise InputError(f"the experiment has several columns, so the pattern needs the groups {groups}")

    def __call__(self, output: str) -> Any:
        texts = self._matched(self._pattern, output) if self._pattern else self._printed(output)
        values: dict[str, Any] = {
            name: texts.get(name) if name in self._labels else self._value(name, texts.get(name), last_line(output))
            for name in self._columns
        }
        return values if len(values) > 1 else values[self._columns[0]]

    def _printed(self, output: str) -> dict[str, str]:
        """The entries of a JSON object, name=value pairs, or a last line that is one value with perhaps a label."""
        line = last_line(output)
        for text in (line, output[output.rfind("\n{") + 1 :]):
            with suppress(ValueError, RecursionError):
                if isinstance(entries := json.loads(text), dict):
                    return {name: str(int(v) if isinstance(v, bool) else v) for name, v in entries.items()}
        several, found = len(self._columns) > 1, {}
        for name in self._columns:
            pair = rf"(?<![^\s,;]){re.escape(name)}[ \t]*=[ \t]*(\S.{{0,80}}?){_PAIR_END}"
            if pairs := re.findall(pair, output if several else line, re.MULTILINE):
                found[name] = pairs[-1]
        if found or several:
            return found
        label = _LABEL.match(line[:300])
        return {self._columns[0]: line[label.end() if label else 0 : 300].strip()}

    def _matched(self, pattern: re.Pattern[str], output: str) -> dict[str, str]:
        found = {}
        for match in list(pattern.finditer(output))[-1:]:
            for name in self._columns:
                group = pattern.groupindex.get(name, min(1, pattern.groups))
                if text := (match[group] or "").strip():
                    _check_whole(match, group)
                    unit = _UNIT_AFTER.match(output, match.end(group)) if text[-1].isdigit() else None
                    found[name] = f"{text} {unit[1]}" if unit and is_unit(unit[1]) else text
        return found

    def _value(self, name: str, text: str | None, line: str) -> float:
        value, found, unit = math.nan, None, self._units.get(name)
        if text and (re.search(r"\d", text) or name in self._worded) and (unit or ":" not in text):
            with suppress(InputError):
                value, found = parse_quantity(text)
        if not abs(value) <= MAX_VALUE or text is None:
            if name in self._optional:
                return math.nan
            wanted, hint = ("", " (see --pattern)")
            if len(self._columns) > 1:
                wanted, hint = f" for {name!r}", "; print a JSON object or name=value pairs"
            raise MeasurementError(f"no finite number{wanted} in its output, which ends {line[:200]!r}{hint}")
        if unit is not None:
            value = parse_quantity(text, unit)[0]
        elif found is not None:
            self._check_unit(name, found, text)
        if name in self._binary and value not in (0, 1):
            raise MeasurementError(f"it printed {value:g}, and the Bernoulli model needs 0 or 1")
        return value

    def _check_unit(self, name: str, unit: str, text: str) -> None:
        first = self.units.setdefault(name, unit)
        with suppress(InputError):
            if convert(1.0, unit, first) == 1:
                return
        raise InputError(
            f"the program printed {text!r} after values in {first}, and the experiment has no unit to convert them to. "
            "Start a new one with init --unit, naming the unit of the target"
        )


def _check_whole(match: re.Match[str], group: int) -> None:
    """Refuse a part of a number, unless the pattern itself names the mark at which it is cut."""
    (start, end), text = match.span(group), match[group]
    before, after = match.string[max(0, start - 20) : start], match.string[end : end + 20]
    opens = r"\d[.,]?$|(?<![\w.])\.$|\d[eE][-+]?$|(?<!\w)-$" if start == match.start() else r"\d$"
    cut = text[0] in "0123456789.," and re.search(opens, before)
    if end == match.end() and text[-1].isdigit():
        cut = cut or re.match(r"\.?\d|[eE][-+]?\d" + ("" if "." in text else r"|,\d{3}(?!\d)"), after)
    if cut:
        shown = (before + text + after).strip()
        raise InputError(f"the pattern takes {text!r}, which is only part of a number, out of {shown!r}")
