"""Ranges, with round ticks whose labels fit a phone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

LETTERS = 38  # that fit side by side along the narrowest axis


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: dict[float, str]
    log: bool = False

    def place(self, value: float, *, clipped: bool = True) -> float:
        """How far along the axis a value lies, from 0 to 100."""
        value = min(self.high, max(self.low, value)) if clipped else value
        low, at, high = (math.log(each) if self.log else each for each in (self.low, value, self.high))
        return round(100 * (at - low) / (high - low), 2)

    def scaled(self, factor: float) -> Axis:
        """The same labels, for values in another unit."""
        ticks = {factor * value: label for value, label in self.ticks.items()}
        return Axis(self.label, factor * self.low, factor * self.high, ticks, self.log)


def _label(value: float, step: float) -> str:
    power = math.floor(math.log10(step) + 1e-9)
    if -7 < power < 10 or not value:
        return f"{value:,.{max(0, -power) if value else 0}f}"
    return f"{value:.{max(0, math.floor(math.log10(abs(value))) - power)}e}"


def _fit(ticks: dict[float, str]) -> bool:
    return len(ticks) < 2 or len(ticks) * (2 + max(map(len, ticks.values()))) <= LETTERS


def linear(label: str, values: Iterable[float], *, pad: float = 0.06, unit: str = "", whole: bool = False) -> Axis:
    """An axis that holds these values, with `pad` of their range to spare at each end."""
    found = list(values)
    low, high = min(found), max(found)
    spare = pad * (high - low) if high - low > 1e-14 * abs(high) else abs(high) / 10 or 1.0
    low, high = low - spare, high + spare
    decade = 10.0 ** math.floor(math.log10((high - low) / 7))
    ticks: dict[float, str] = {}
    for multiple in (1, 2, 5, 10, 20, 50, 100, 200):
        step = max(1.0, multiple * decade) if whole else multiple * decade
        steps = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        ticks = {i * step: _label(i * step, step) + unit for i in steps} or dict(list(ticks.items())[:1])
        if len(ticks) <= 8 and _fit(ticks):
            break
    return Axis(label, low, high, ticks)


def shares(label: str, pad: float = 0.0) -> Axis:
    return Axis(label, -pad, 1 + pad, {i / 4: f"{i / 4:.0%}" for i in range(5)})


def _short(value: float) -> str:
    size, suffix = next((pair for pair in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if value >= pair[0]), (1, ""))
    return f"{value / size:g}{suffix}"


def logarithmic(label: str, values: Iterable[float], *, unit: str = "", whole: bool = False) -> Axis:
    """For positive values. A narrow range gets a linear axis."""
    found = list(values)
    low, high = min(found) / 1.1, max(found) * 1.1
    if high < 12 * low:
        return linear(label, found, unit=unit, whole=whole)
    for multiples, stride in [((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in range(1, 9))]:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1, stride)
        ticks = {at: _short(at) + unit for p in powers for m in multiples if low <= (at := m * 10.0**p) <= high}
        if _fit(ticks):
            break
    return Axis(label, low, high, ticks, log=True)
