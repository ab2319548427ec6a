"""`plan`."""

import os
import re
from typing import Annotated, Any

from typer import Argument, Option

from surearm.cli.inputs import parse_arms, parse_budget, parse_means, parse_share
from surearm.cli.options import DesignOptions, Json, WorkOptions, count_option, output_option
from surearm.cli.output import show, warn
from surearm.cli.simulations import TruthOptions, numbered, parse_rules, read_observations
from surearm.cli.tables import TableOptions
from surearm.errors import InputError
lazy from surearm.planning import api
lazy from surearm.planning.assumption import Distribution
lazy from surearm.planning.scenario import Scenario

_QUICK_ARMS = 300  # with more, only --rule and uniform are planned unless --rules asks

_EXAMPLE = '"2 of 40 arms are 0.1 better, the rest 0.05 worse"'
_MEANS = "The true means: 0.1,-1x31 (x repeats), a=0.1,b=0, a file of them, a scenario, or normal(-0.1,0.1)."
_RULES = (
    f"More rules besides --rule and uniform, or 'all' [default: the usual ones for --goal any, to {_QUICK_ARMS} arms]."
)


def plan(
    *,
    scenario: Annotated[str | None, Argument(help=f"Such as {_EXAMPLE}.")] = None,
    means: Annotated[str | None, Option(help=_MEANS)] = None,
    effect: Annotated[str | None, Option(metavar="SIZE", help="How much better one arm is: 0.1, or 10%.")] = None,
    pilot: Annotated[str | None, Option(metavar="FILE", help="A table of observations from a pilot.")] = None,
    replay: Annotated[str | None, Option(metavar="FILE", help="Logged values to take as the truth.")] = None,
    arms: Annotated[str | None, Option(metavar="K|NAMES", help="A number, a,b,c or a file. A control counts.")] = None,
    baseline: Annotated[
        float | None, Option(parser=parse_share, metavar="MEAN", help="The control's mean, such as 0.02.")
    ] = None,
    success: Annotated[
        float, Option(parser=parse_share, metavar="CHANCE", help="The wanted chance of certifying a truly good arm.")
    ] = 0.9,
    budget: Annotated[float | None, Option(parser=parse_budget, metavar="N", help="The budget that you have.")] = None,
    daily: Annotated[int | None, count_option("The traffic of one day. The answer is then in days.")] = None,
    find: Annotated[str | None, Option(metavar="budget|effect|arms", help="By default, what is left out.")] = None,
    rules: Annotated[str | None, Option(help=_RULES)] = None,
    options: DesignOptions,
    truth: TruthOptions,
    reps: Annotated[int | None, count_option("More is slower and surer.")] = None,
    output: Annotated[str | None, output_option("Also write an HTML page.")] = None,
    columns: TableOptions,
    work: WorkOptions,
    as_json: Json = False,
) -> None:
    """Find the budget or the days that an experiment needs, or the effect or the arms that a budget allows.

    Say what you expect with one of a scenario, --means, --effect, --pilot or --replay. With --budget, leave out the
    effect to find the smallest that can be detected, or --arms to find how many can be afforded.
    """
    if daily is not None and options.days is not None:
        if budget not in (None, daily * options.days):
            raise InputError("--daily times --days is the budget, so leave --budget out")
        budget = daily * options.days
    stated = [each for each in (scenario, means, effect, pilot, replay) if each is not None]
    if len(stated) > 1 or not (stated or (budget is not None and arms)):
        raise InputError(f"give one of --effect, --means, --pilot, --replay or a scenario such as {_EXAMPLE}")
    file, text = replay if pilot is None else pilot, scenario if means is None else means
    if file is None and columns != TableOptions():
        raise InputError("the options for columns and tables go with --pilot or --replay")
    given: Any = None
    implied: list[str] | int | None = None
    if file is not None:
        given, implied, options = read_observations(file, columns, options, replayed=replay is not None)
    elif text is not None:
        given, implied = _means(text)
    names = _arms(arms, implied, options.control)
    find = find or ("effect" if not stated else "arms" if names is None and budget is not None else "budget")
    if find not in ("budget", "effect", "arms"):
        raise InputError(f"--find must be budget, effect or arms, not {find!r}")
    if daily is not None and find != "budget" and options.days is None:
        raise InputError(f"to find the {find} from --daily, give --days too")
    if options.costs is not None and find == "arms":
        raise InputError("--costs names the arms, so their number cannot be sought: give --arms")
    if find == "effect" and effect is not None:
        raise InputError("--find effect finds the effect, so leave --effect out")
    if names is None and find != "arms":
        raise InputError("say how many arms there are with --arms")
    design = options.design(names or numbered(1 + (options.control is not None), options.control), budget)
    question: Any = {"budget": api.plan, "effect": api.smallest_effect, "arms": api.most_arms}[find]
    settings = {"baseline": baseline, "reps": reps, **truth.arguments(design)}
    settings |= {} if effect is None else {"effect": effect}
    settings |= {"daily": daily} if find == "budget" else {}
    if replay is not None and find == "budget":
        given, settings["replay"] = None, given
    quick = design.goal == "any" and find != "arms" and len(design.arms) <= _QUICK_ARMS
    chosen = parse_rules(rules, design.goal) if rules or quick else []
    with work.arguments() as arguments:
        answer = question(design, given, success, rules=chosen, **settings, **arguments)
    show(answer, as_json)
    if output is not None:
        answer.report(output)
        warn(f"Wrote {output}.")


def _means(text: str) -> tuple[Any, list[str] | int | None]:
    """Return the means, and the arms as far as they tell them."""
    wordy = "=" not in text and re.search(r"\(|[a-z]{2} +\w|\d +[a-z]{2}", text, re.IGNORECASE)
    if os.path.exists(text) or not wordy:
        names, values = parse_means(text)
        return values, names
    given = Distribution.parse(text) or Scenario.parse(text)
    return given, getattr(given, "arms", None)


def _arms(text: str | None, implied: list[str] | int | None, control: str | None) -> list[str] | None:
    """From --arms, and what the means or the pilot imply."""
    names = implied if text is None else parse_arms(text)
    if isinstance(implied, list):
        if isinstance(names, int):
            if len(implied) != names:
                raise InputError(f"--arms is {names:,}, but the means or the pilot have {len(implied):,} arms")
            return implied
        if implied not in (names, numbered(len(implied), None)):
            raise InputError("the means or the pilot name the arms already, so leave --arms out")
    return numbered(names, control) if isinstance(names, int) else names
