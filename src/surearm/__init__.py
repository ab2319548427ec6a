"""Adaptive experiments that end with one candidate and real evidence that it beats a target.

Names load on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surearm import theory as theory
    from surearm.core.kernel import declare as declare
    from surearm.core.kernel import kernel as kernel
    from surearm.design import Design as Design
    from surearm.design import Guardrail as Guardrail
    from surearm.errors import InputError as InputError
    from surearm.errors import MeasurementError as MeasurementError
    from surearm.errors import StorageError as StorageError
    from surearm.errors import SurearmError as SurearmError
    from surearm.experiment.analysis import analyze as analyze
    from surearm.experiment.experiment import Experiment as Experiment
    from surearm.experiment.result import Result as Result
    from surearm.metric import Metric as Metric
    from surearm.models.bernoulli import Bernoulli as Bernoulli
    from surearm.models.gaussian import Gaussian as Gaussian
    from surearm.planning.api import most_arms as most_arms
    from surearm.planning.api import plan as plan
    from surearm.planning.api import smallest_effect as smallest_effect
    from surearm.planning.results import Plan as Plan
    from surearm.planning.scenario import Scenario as Scenario
    from surearm.rules.base import Rule as Rule
    from surearm.runner.api import run as run
    from surearm.runner.api import run_async as run_async
    from surearm.simulation.api import compare as compare
    from surearm.simulation.api import replay as replay
    from surearm.simulation.api import simulate as simulate
    from surearm.simulation.results import Comparison as Comparison
    from surearm.simulation.results import Simulation as Simulation
    from surearm.tables import read_table as read_table

_MODULES = {
    "core.kernel": ["declare", "kernel"],
    "design": ["Design", "Guardrail"],
    "metric": ["Metric"],
    "errors": ["InputError", "MeasurementError", "StorageError", "SurearmError"],
    "experiment.analysis": ["analyze"],
    "experiment.experiment": ["Experiment"],
    "experiment.result": ["Result"],
    "runner.api": ["run", "run_async"],
    "models.bernoulli": ["Bernoulli"],
    "models.gaussian": ["Gaussian"],
    "planning.api": ["most_arms", "plan", "smallest_effect"],
    "planning.results": ["Plan"],
    "planning.scenario": ["Scenario"],
    "rules.base": ["Rule"],
    "simulation.api": ["compare", "replay", "simulate"],
    "simulation.results": ["Comparison", "Simulation"],
    "tables": ["read_table"],
    "theory": ["theory"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'surearm' has no attribute {name!r}")
        module = importlib.import_module(f"surearm.{_HOMES[name]}")
        globals()[name] = module if name == _HOMES[name] else getattr(module, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
