"""Distributions of true means, written as text: "normal(-0.1, 0.1)"."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from surearm import checks
from surearm.errors import InputError

_FORMS = "normal(mean, sd), uniform(low, high) or beta(a, b)"
_CALL = re.compile(r"\s*([a-z]+)\s*\((.*)\)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Distribution:
    name: str
    first: float
    second: float

    @classmethod
    def parse(cls, text: str) -> Distribution | None:
        """Return None for text that does not look like a distribution at all."""
        match = _CALL.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if match is None:
            return None
        try:
            first, second = (checks.number("a parameter", float(part)) for part in match[2].split(","))
            valid = {"normal": second > 0, "uniform": second > first, "beta": min(first, second) > 0}[match[1].lower()]
        except ValueError, KeyError:
            raise InputError(f"cannot read the distribution {text[:100]!r}; write {_FORMS}") from None
        if not valid:
            raise InputError(f"{text!r} is no distribution: in {_FORMS}, sd, a and b exceed 0, and high exceeds low")
        return cls(match[1].lower(), first, second)

    def rvs(self, size: int, random_state: np.random.Generator) -> Any:
        return getattr(random_state, self.name)(self.first, self.second, size)

    def __str__(self) -> str:
        return f"{self.name}({self.first:g}, {self.second:g})"
