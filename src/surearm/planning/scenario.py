"""True means in plain words: "2 of 40 arms are 0.1 better, the rest 0.05 worse"."""

import re
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple

from surearm import checks
from surearm.design import Design
from surearm.errors import InputError
from surearm.limits import MAX_ARMS

EXAMPLE = "2 of 40 arms are 0.1 better, the rest 0.05 worse"
_EASY = 10  # the paper's easy instance has its bad arms this many effects short

_NUMERALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = rf"\d{{1,3}}(?:,\d{{3}})+|\d+|{'|'.join(_NUMERALS)}"
_AMOUNT = (
    r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?: ?(?:%|percent\b|(?:percentage )?points?\b|pp\b))?"
)
_NOUN = r"(?: (?!is\b|are\b|better\b|worse\b|of\b)[a-z]+){0,2}?"
_MARK = r"(?: the)? (?:target|control|baseline)"
_BETTER, _WORSE = "better|above|higher|below|lower", "worse|above|higher|below|lower"
_SENTENCE = re.compile(
    rf"(?P<good>{_COUNT}){_NOUN}(?:(?: (?:out of|of|in) (?:the )?| ?/ ?)(?P<arms>{_COUNT}){_NOUN})?(?: is| are)? "
    rf"(?:\+?(?P<better>{_AMOUNT}) (?P<up>{_BETTER})(?:(?: than)?{_MARK})?"
    rf"|(?:better(?: than{_MARK})?|beats?{_MARK}) by (?P<better_by>{_AMOUNT}))"
    rf"(?:[,;.]?(?: and| but| while| with)?(?: all)?(?: the)?"
    rf"(?: (?:rest(?: of (?:them|the [a-z]+))?|remainder|others)"
    rf"|(?: other| remaining|(?= \d))(?: (?P<rest>{_COUNT}))?{_NOUN})"
    rf"(?: is| are)? "
    rf"(?:(?P<worse>{_AMOUNT}) (?P<down>{_WORSE})(?:(?: than)?{_MARK})?"
    rf"|worse(?: than{_MARK})? by (?P<worse_by>{_AMOUNT})"
    rf"|(?:no better|no different|the same|unchanged|equal|level|at|on)(?: as| to| with| than)?(?:{_MARK}| it)?))?\.?"
)
_HEDGES = re.compile(r"\b(?:about|around|roughly|exactly|only|just) ")
_SIDES = {"above": "above", "higher": "above", "below": "below", "lower": "below"}


class _Words(NamedTuple):
    """What a sentence takes for granted about the design."""

    points: bool = False
    direction: str | None = None
    from_control: bool = False

    def check(self, design: Design, level: float) -> None:
        if self.direction not in (None, design.direction):
            raise InputError(
                f"the scenario takes {self.direction} as better, but the direction is {design.direction!r}: "
                "change it, or write 'better' and 'worse'"
            )
        if self.points and (design.in_fractions or not (design.model.binary or 0 < level < 1)):
            raise InputError(
                "points are hundredths of a rate, and do not fit this design: write the size as a plain number, in the "
                "target's units"
            )
        if self.from_control and design.control is not None and design.target:
            raise InputError(
                "with a margin, a scenario's distances start at the margin, not at the control: give those, and leave "
                "the control out of the sentence"
            )


@dataclass(frozen=True)
class Scenario:
    """A few arms are better than they need to be, and the rest are worse.

    better, worse: distances from the mean that just meets the target, or the margin over the control. They are in the
        target's units, so fractions of the control's mean where the margin is relative.
    good: how many arms are better.
    arms: how many there are, if that is to be checked against the design. The control may be counted or not.
    relative: the distances are fractions of the control's mean, or of the target where there is no control.
    """

    better: float
    worse: float = 0.0
    _: KW_ONLY
    good: int = 1
    arms: int | None = None
    relative: bool = False
    _words: _Words = field(default=_Words(), repr=False, compare=False)

    def __post_init__(self) -> None:
        checks.number("the effect (how much better)", self.better, above=0)
        if checks.number("worse", self.worse) < 0:
            raise InputError(f"worse is a distance, so it cannot be negative: {self.worse:g}")
        checks.flag("relative", self.relative)
        object.__setattr__(self, "good", checks.whole("the number of better arms", self.good, 1, MAX_ARMS))
        if self.arms is not None:
            object.__setattr__(self, "arms", checks.whole("the number of arms", self.arms, 1, MAX_ARMS))
            if self.good > self.arms:
                raise InputError(f"{self.good:,} of {self.arms:,} arms cannot be better: that is more than there are")

    @classmethod
    def parse(cls, text: str) -> Scenario:
        """Read a sentence. "10%" is relative, and "2 points" is 0.02."""
        match = _SENTENCE.fullmatch(_HEDGES.sub("", " ".join(text.lower().split()))[:300])
        up, down = (_SIDES.get(match[name]) if match else None for name in ("up", "down"))
        if match is None or (up and up == down):
            raise InputError(f"cannot read the scenario {text[:100]!r}; write it like {EXAMPLE!r}")
        sizes = match["better"] or match["better_by"], match["worse"] or match["worse_by"] or "0"
        (better, relative), (worse, also_relative) = map(_amount, sizes)
        if worse and relative != also_relative:
            raise InputError("give both distances of a scenario in percent, or neither")
        good, arms = _count(match["good"]), _count(match["arms"]) if match["arms"] else None
        if match["rest"]:
            total = good + _count(match["rest"])
            if arms not in (None, total, total + 1):  # a control may be one more
                raise InputError(f"the scenario has {arms:,} arms, but its better and other arms add up to {total:,}")
            arms = arms or total
        direction = up or (down and ("below" if down == "above" else "above"))
        words = _Words(any(map(_in_points, sizes)), direction, bool(re.search("control|baseline", match[0])))
        return cls(better, worse, good=good, arms=arms, relative=relative, _words=words)

    @classmethod
    def hard(cls, effect: Any) -> Scenario:
        """One arm is better by a number, or by text such as "10%". The rest only just fail."""
        if not isinstance(effect, str):
            return cls(effect)
        if not re.fullmatch(_AMOUNT, effect.strip().lower()):
            raise InputError(f"the effect must be a size such as 0.1 or 10%, with no sign, not {effect[:40]!r}")
        better, relative = _amount(effect.strip().lower())
        return cls(better, relative=relative, _words=_Words(_in_points(effect.lower())))

    def eased(self, design: Design, baseline: float | None) -> Scenario:
        """The same better arms, with the rest far behind: for rates, at most half way to the end of the scale."""
        worse = _EASY * self.better
        return replace(self, worse=min(worse, self.room(design, baseline, -1) / 2) if design.model.binary else worse)

    def unit(self, design: Design, baseline: float | None) -> float:
        """A distance of 1, in the data's units."""
        if not (self.relative or design.in_fractions):
            return 1.0
        name, base = ("target", design.target) if _has_fixed_target(design) else ("baseline", baseline)
        if not base:
            raise InputError(f"a relative effect is a fraction of the {name}, so it needs a {name} other than 0")
        return abs(base)

    def room(self, design: Design, baseline: float | None, side: int) -> float:
        """The distance at which a rate reaches 0 or 1, on the better side (1) or the worse (-1)."""
        level = _level(design, baseline)
        if not 0 < level < 1:
            raise InputError(f"the baseline and the margin ask for a rate beyond {level:g}, which must lie in 0 to 1")
        return (1 - level if side * design.question.sign > 0 else level) / self.unit(design, baseline)

    def _two_means(self, design: Design, baseline: float | None) -> tuple[float, float]:
        self._words.check(design, _level(design, baseline))
        level, step = _level(design, baseline), design.question.sign * self.unit(design, baseline)
        pair = level + step * self.better, level - step * self.worse
        for mean in pair:
            if design.model.binary and not -1e-12 <= mean <= 1 + 1e-12:
                raise InputError(f"this scenario gives some arms a rate of {mean:g}, but rates run from 0 to 1")
        return (min(1.0, max(0.0, pair[0])), min(1.0, max(0.0, pair[1]))) if design.model.binary else pair

    def means(self, design: Design, baseline: float | None = None) -> list[float]:
        """The true means in the order of the arms, the better ones first. `baseline` is the control's mean."""
        if self.arms not in (None, len(design.arms), len(design.contenders)):
            raise InputError(f"the scenario has {self.arms:,} arms, but the design has {len(design.arms):,}")
        if self.good > len(design.contenders):
            raise InputError(f"{self.good:,} arms cannot be better: only {len(design.contenders):,} compete")
        better, worse = self._two_means(design, baseline)
        return [
            (baseline or 0.0) if arm == design.control else better if row < self.good else worse
            for arm, row in design.rows.items()
        ]

    def describe(self, design: Design, baseline: float | None, effect: str | None = None) -> str:
        """Say what the scenario means for a design. `effect` stands in for a size that is still to be found."""
        better, worse = self._two_means(design, baseline)
        relative = self.relative or design.in_fractions
        mark = "the target" if design.control is None else "the margin" if design.target else "the control"
        mark = mark if design.has_target else "the baseline"
        size = effect or size_text(self.better, relative)
        text = f"{self.good:,} {'arm is' if self.good == 1 else 'arms are'} {size} better than {mark}"
        text += "" if effect else f" (mean {better:.10g})"
        text += f", the rest {size_text(self.worse, relative)} worse" if self.worse else ", the rest level with it"
        control = "" if design.control is None else f" The control's mean is {baseline or 0:.10g}."
        return f"{text} (mean {worse:.10g}).{control}"


def size_text(size: float, relative: bool) -> str:
    return f"{float(f'{100 * size:.3g}'):g}%" if relative else f"{float(f'{size:.3g}'):g}"


def _has_fixed_target(design: Design) -> bool:
    return design.control is None and design.has_target


def _level(design: Design, baseline: float | None) -> float:
    """The mean that just meets the target."""
    if _has_fixed_target(design):
        return design.target
    if baseline is None and (design.model.binary or design.in_fractions):
        raise InputError(
            "rates and relative margins need a baseline: the mean of the control or the rest, such as 0.02"
        )
    base = baseline or 0.0
    return base + design.question.sign * design.target * (abs(base) if design.in_fractions else 1.0)


def _count(text: str) -> int:
    return _NUMERALS.index(text) + 1 if text in _NUMERALS else int(text.replace(",", ""))


def _in_points(size: str) -> bool:
    return "point" in size or "pp" in size


def _amount(text: str) -> tuple[float, bool]:
    number, unit = re.split(r" ?(?=[%p]|$)", text, maxsplit=1)
    return float(number.replace(",", "")) / (100 if unit else 1), unit in ("%", "percent")
