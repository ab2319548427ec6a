"""Adaptive experiments that end with one candidate and real evidence that it beats a target.

Names load on first use, so that the command line starts at once.
"""

lazy from surearm import theory as theory
lazy from surearm.analysis import analyze as analyze
lazy from surearm.core.kernel import declare as declare, kernel as kernel
lazy from surearm.design import Design as Design, Guardrail as Guardrail
lazy from surearm.errors import (
    InputError as InputError,
    MeasurementError as MeasurementError,
    StorageError as StorageError,
    SurearmError as SurearmError,
)
lazy from surearm.experiment.experiment import Experiment as Experiment
lazy from surearm.metric import Metric as Metric
lazy from surearm.models.bernoulli import Bernoulli as Bernoulli
lazy from surearm.models.gaussian import Gaussian as Gaussian
lazy from surearm.planning.api import most_arms as most_arms, plan as plan, smallest_effect as smallest_effect
lazy from surearm.planning.results import Plan as Plan
lazy from surearm.planning.scenario import Scenario as Scenario
lazy from surearm.report.result import Result as Result
lazy from surearm.rules.base import Rule as Rule
lazy from surearm.runner.api import run as run, run_async as run_async
lazy from surearm.runner.timing import Timing as Timing, time as time
lazy from surearm.simulation.api import compare as compare, replay as replay, simulate as simulate
lazy from surearm.simulation.results import Comparison as Comparison, Simulation as Simulation
lazy from surearm.tables import read_table as read_table

__all__ = [name for name in dir() if not name.startswith("_")]
