"""Signs that the data are not what the design assumes, in words."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from surearm.certificate import order
from surearm.certificate.judgement import Judgement
from surearm.certificate.limits import Limits
from surearm.certificate.traffic import misfits
from surearm.core.contrast import contrast
from surearm.core.state import WEEK, Claim, Evidence
from surearm.report.phrases import roughly
from surearm.stats.quantiles import chi_square_unlikely

_LEAST_PERIOD = 20
_NAMED = 10
_ADVICE = "check how traffic is assigned and logged."


def withheld(judgement: Judgement) -> Iterator[str]:
    """Why evidence that is above the bar earns no certificate."""
    i = judgement.engine.decision.arm
    name, arm = judgement.design.contenders[i], judgement.engine.arms[i]
    match judgement.reason:
        case "cut short":
            yield (
                f"The experiment ended with '{name}' {arm.missing:,} short of its plan, and the evidence would not "
                "pass if those observations were no better than the target. That earns no certificate, since stopping "
                "at a lucky moment would give one."
            )
        case "unplanned data":
            yield (
                "The evidence passes only with data that nobody asked for, told once the last round was issued or the "
                "budget spent. That earns no certificate, since enough looks would give one by chance."
            )
        case "part of a week":
            yield (
                f"'{name}' was not measured on every day of the week. That earns no certificate, since it may do worse "
                "on the others."
            )
        case "unseen values":
            yield (
                f"The experiment ended early, and {arm.count:,} observations of '{name}' are too few to rule out rare "
                "bad values. That earns no certificate, since stopping before the first of them would give one."
            )


def empty_weekdays(judgement: Judgement) -> Iterator[str]:
    """Two are taken for a weekend."""
    run, _, claims, evidence, _, _ = judgement.engine
    if judgement.passed and judgement.design.weekly:
        days = (evidence[claims[0].weekdays + day * (run.arms + 1) + run.arms] for day in range(WEEK))
        if (empty := sum(day.count == 0 for day in days)) > 2:
            yield f"There were no data on {empty} days of the week, so the verdict says nothing about those."


def lost(failures: Mapping[str, int], missing: Counter[str], crossed: int, retracted: Collection[int]) -> Iterator[str]:
    for arm, n in list(failures.items())[:_NAMED]:
        yield f"{n:,} measurements of arm '{arm}' failed and were not scored, which may flatter it."
    for arm, n in missing.most_common(_NAMED):
        yield (
            f"{n:,} rows of arm '{arm}' had no value and were left out, which may flatter it."
            if arm
            else f"{n:,} rows named no arm and were left out."
        )
    if crossed:
        yield f"Users seen in more than one arm: {crossed:,}. Each counts in the first. Check how users are assigned."
    if retracted:
        yield (
            f"Tells retracted: {len(retracted):,}, with {sum(retracted):,} observations. The verdict is sound only if "
            "they were withdrawn for being wrong, not for what they showed."
        )


def mismatch(
    when: str, counts: Mapping[str, Sequence[float]], level: float = 0.001, *, closed: bool = True
) -> list[str]:
    """`counts` are by arm: asked, told."""
    terms = misfits(counts, level)
    if not terms:
        return []
    arm = max(terms, key=terms.__getitem__)
    asked, told = (counts[arm][side] / sum(each[side] for each in counts.values()) for side in (0, 1))
    said = f"Sample-ratio mismatch{when}: arm '{arm}' was asked for {asked:.1%} of the observations and"
    if closed:
        return [f"{said} got {told:.1%}. {_ADVICE.capitalize()}"]
    return [f"{said} so far has {told:.1%}. If no more are on their way, {_ADVICE}"]


def mismatches(word: str, rounds: Mapping[str, Mapping[str, Sequence[float]]], level: float) -> list[str]:
    found = [text for number, counts in rounds.items() for text in mismatch(f" in {word} {number}", counts, level)]
    if len(found) > 3:
        return [found[0], f"Sample-ratio mismatch in at least {len(found) - 1} later {word}s too."]
    return found


def steady_loss(arm: str, due: float, told: float) -> str:
    return (
        f"Sample-ratio mismatch: arm '{arm}' got {told:,.0f} observations where its shares should have brought "
        f"about {due:,.0f}. {_ADVICE.capitalize()}"
    )


def _variance(sample: Evidence) -> float:
    return sample.m2 / sample.df if sample.df else 0.0


def _plain_score(claim: Claim, sample: Evidence, control: Evidence) -> float:
    """What the arm's own mean and spread would give, with no caution."""
    distance, size = contrast(claim, sample, control)
    variance = max(_variance(sample), _variance(control) if claim.within_rounds else 0.0)
    return distance * math.sqrt(size / variance) if variance else math.copysign(math.inf, distance)


def about_spread(judgement: Judgement, assumed_skew: bool) -> Iterator[str]:
    run, arms, claims, evidence, decision, _ = judgement.engine
    for m, claim in enumerate(claims):
        sample, rows = evidence[claim.first + decision.arm], evidence[claim.first : claim.control + 1]
        if claim.contradicted:
            seen = max(_variance(sample), sum(each.m2 for each in rows) / sum(each.df for each in rows)) ** 0.5
            yield (
                f"The data contradict sigma = {claim.sigma:g}: their standard deviation is about {seen:.3g}. The "
                "probability rests on that sigma and is too high"
                + (", so a certificate must also hold on the observed spread." if claim.calibrated else ".")
            )
        widened = claim.inflation * (1 + sample.dependence) > 1.1
        if not (claim.pooled and claim.binding) or judgement.passed or sample.df < 10 or sample.effect <= 0 or widened:
            continue
        limits = Limits(judgement, m)
        if _plain_score(claim, sample, rows[-1]) > 2 * max(sample.score, 1) and sample.score < limits.needed():
            name, more = judgement.design.contenders[decision.arm], limits.more_needed()
            on_what = f" on {limits.question.metric.name}" if m else ""
            settles = f" About {roughly(more):,.0f} more observations like its own would settle it." if more else ""
            yield (
                f"On its own values '{name}' would pass{on_what}. It is judged cautiously because it may only have "
                f"been spared so far: {_reason_for_caution(sample, rows[: len(rows) - claim.paired])}.{settles}"
            )
    if not assumed_skew:
        yield from _one_value(judgement)
    if run.pooled and assumed_skew and arms[decision.arm].count < 100_000:
        yield "Some summaries gave no skew, so they are judged cautiously. Give skew, or raw values, to lift that."


def _one_value(judgement: Judgement) -> Iterator[str]:
    """The furthest value is at least m3 / m2 from the mean, so where m3^2 > m2^3 / 2 one holds most of the spread."""
    design, (run, _, claims, evidence, decision, _) = judgement.design, judgement.engine
    claim, own, control = claims[0], evidence[decision.arm], evidence[run.arms]
    if design.metric.transformed or design.metric.per or claim.zero_one or not claim.within_rounds or not own.weight:
        return
    gap = abs(own.gap_sum / own.weight)
    for name, sample in ((design.contenders[decision.arm], own), (design.control, control)):
        far = abs(sample.m3) ** (1 / 3)
        if sample.count >= _LEAST_PERIOD and far * far > sample.m2 / 2 ** (1 / 3) and far / sample.count > gap / 2 > 0:
            share = far / sample.count / gap
            yield (
                f"One observation of '{name}' lies about {roughly(far):,g} from the rest, and alone makes "
                f"{f'{share:.0%} of' if share < 1 else 'more than all of'} the difference. To limit such values, "
                "choose a cap."
            )


def _reason_for_caution(sample: Evidence, rows: Sequence[Evidence]) -> str:
    if any(_variance(each) > 2 * _variance(sample) and not each.excluded for each in rows):
        return "other arms have shown far more extreme values, which it may have too"
    return "values like these can hide rare bad ones" if sample.m2 else "it has shown no spread at all"


def about_time(
    judgement: Judgement, series: Mapping[int, order.Series], means: Sequence[tuple[int, float]], numbered: bool
) -> Iterator[str]:
    """`series` are by row of evidence. `means` has the recommended arm's count and mean so far, from time to time."""
    design, (run, _, claims, evidence, decision, _) = judgement.design, judgement.engine
    for claim in claims:
        rows = (claim.first + decision.arm, claim.control)
        level = 0.01 if numbered and claim.within_rounds else 0.001 / math.sqrt(run.arms)
        if order.is_ordered([series[row] for row in rows if row in series], level):
            said = ["The values depend on the order of measurement: they show a trend, or runs of like values."]
            if claim.within_rounds or not claim.binding:
                said.append("Arms took turns at random, so what changes with time falls alike on all.")
            elif design.false_rate is not None:
                said.append("The evidence allows for that, and is about the average over the time measured.")
            if numbered:
                said.append(
                    "If the sampler walks through a test set, that set is sorted, and arms were compared on unlike "
                    "parts of it: do not trust this verdict. Give the design `items`, which shuffles the set."
                )
            yield " ".join(said)
            return
    if (
        design.control is None
        and not design.rivalry
        and not design.metric.derived
        and _drifts(means, _variance(evidence[decision.arm]), run.arms)
    ):
        yield (
            f"Rounds disagree about arm '{design.contenders[decision.arm]}': its mean drifts over time. The verdict is "
            "about the average over the times at which it was observed, not about its level now. A control would "
            "cancel drift that all arms share."
        )


def _drifts(means: Sequence[tuple[int, float]], variance: float, rivals: int) -> bool:
    """Whether an arm's periods disagree. It was picked from `rivals` for its lucky start, so the test is stricter."""
    count, mean = means[-1]
    between, periods, seen, total = 0.0, 0, 0, 0.0
    for n, running in means:
        if n - seen >= _LEAST_PERIOD and (n == count or count - n >= _LEAST_PERIOD):
            between += (n * (running - mean) - total) ** 2 / (n - seen)
            periods, seen, total = periods + 1, n, n * (running - mean)
    return periods > 1 and variance > 0 and chi_square_unlikely(between / variance, periods - 1, 0.001 / rivals)
