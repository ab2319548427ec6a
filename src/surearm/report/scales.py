"""How a metric's figures read: in its unit, rates as percentages, and a share of time saved as a speed-up."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from surearm.errors import InputError
from surearm.models.base import Question
from surearm.quantities import convert
from surearm.stats.intervals import Estimate

Rounding = Callable[[float], int]


@dataclass(frozen=True)
class Scale:
    unit: str = ""
    factor: float = 1.0

    def shown(self, value: float) -> float:
        return self.factor * value

    def decimals(self, shown: float, width: float) -> int | None:
        """As many as an interval this wide can bear; None without one."""
        return max(0, 1 - math.floor(math.log10(self.factor * width))) if 1e-9 < width < 1e9 else None

    def number(self, value: float, width: float = 0.0, rounding: Rounding | None = None, sign: str = "") -> str:
        """A bound is given the `rounding` that keeps it true."""
        shown = self.shown(value)
        decimals = self.decimals(shown, width)
        if not math.isfinite(shown):
            return "?"
        if decimals is None:
            return f"{shown:{sign}z,.0f}" if 1e4 <= abs(shown) < 1e15 else f"{shown:{sign}z,.4g}"
        if rounding:
            shown = rounding(round(shown * 10**decimals, 6)) / 10**decimals
        return f"{shown:{sign}z,.{decimals}f}"

    def with_unit(self, number: str) -> str:
        if self.unit in ("$", "€", "£", "¥", "₹"):
            digits = number.lstrip("+-")
            return number.removesuffix(digits) + self.unit + digits
        if self.unit == "points" and number.lstrip("+-") == "1":
            return f"{number} point"
        return number + self.unit if self.unit in ("", "%", "x") else f"{number} {self.unit}"

    def text(self, value: float, width: float = 0.0, rounding: Rounding | None = None, sign: str = "") -> str:
        return self.with_unit(self.number(value, width, rounding, sign))

    def exact(self, value: float, sign: str = "") -> str:
        """For a figure that the user gave."""
        return self.with_unit(f"{self.shown(value):{sign}z.{12 if self.factor == 1 else 6}g}")

    def interval(self, estimate: Estimate | None, sign: str = "") -> str:
        if estimate is None:
            return ""
        width = width_of(estimate)
        value = self.text(estimate.value, width, sign=sign)
        low = self.number(estimate.low, width, math.floor, sign)
        high = self.number(estimate.high, width, math.ceil, sign)
        return value if estimate.low == estimate.high else f"{value} ({low} to {high})"


class _SpeedUp(Scale):
    """From the share of the control's time that is saved."""

    def shown(self, value: float) -> float:
        return 1 / (1 - value) if value < 1 else math.inf

    def decimals(self, shown: float, width: float) -> int:
        if 0 < shown < 0.1:
            return 1 - math.floor(math.log10(shown))
        return 0 if shown >= 10 else 1 if shown >= 1.5 else 3 if 1 < shown < 1.01 and width < 0.05 else 2

    def exact(self, value: float, sign: str = "") -> str:
        return f"{self.shown(value):.3g}x"


PERCENT, SPEED_UP = Scale("%", 100), _SpeedUp("x")


def width_of(estimate: Estimate) -> float:
    """An end that is unknown counts as far as the other."""
    reaches = [reach for reach in (estimate.value - estimate.low, estimate.high - estimate.value) if reach < math.inf]
    return 2 * sum(reaches) / max(1, len(reaches))


def level(question: Question, rates: bool) -> Scale:
    """Of an arm's mean."""
    return Scale(question.metric.unit) if question.metric.unit else PERCENT if rates else Scale()


def difference(question: Question, rates: bool) -> Scale:
    """Of one mean less another."""
    scale = level(question, rates)
    return Scale("points", scale.factor) if scale.unit == "%" else scale


def tested(question: Question, rates: bool) -> Scale:
    """Of the figure that the target is about."""
    if question.relative:
        return SPEED_UP if about_speed(question) else PERCENT
    return difference(question, rates) if question.controlled else level(question, rates)


def about_speed(question: Question) -> bool:
    """Whether the aim is to save a share of the control's time."""
    return question.relative and about_time(question)


def about_time(question: Question) -> bool:
    try:
        convert(1.0, question.metric.unit or "none", "s")
    except InputError:
        return False
    return question.sign < 0
