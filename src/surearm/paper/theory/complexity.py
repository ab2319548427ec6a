"""How hard a set of means is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from surearm.paper.theory.problem import Problem


@dataclass(frozen=True)
class Complexities:
    """All are in observations.

    Attributes:
        cap: H_cap (5), the cost of telling the arms apart.
        pos: H_pos (6), which falls as more arms beat the target. It is uniform sampling's complexity.
        cert: H_cert (7), the smaller of `cap` and `pos`.
        htg: H_HTG (8), the smallest of `greedy`, `pos` and `halving`.
        sh: H_SH (21). It is 0 for one arm, where there is nothing to halve.
        greedy: the first term of (8); infinite if an arm is exactly at the target.
        halving: the third term of (8).
        cert_term: the term that binds in `cert`, "cap" or "pos". The first wins a tie.
        htg_term: the term that binds in `htg`, "greedy", "pos" or "halving". The first wins a tie.
    """

    cap: float
    pos: float
    cert: float
    htg: float
    sh: float
    greedy: float
    halving: float
    cert_term: str
    htg_term: str

    def __str__(self) -> str:
        lines = [
            f"H_cap   {self.cap:,.6g}",
            f"H_pos   {self.pos:,.6g}",
            f"H_cert  {self.cert:,.6g} (the {self.cert_term} term binds)",
            f"H_HTG   {self.htg:,.6g} (the {self.htg_term} term binds)",
        ]
        if self.sh:
            lines.append(f"H_SH    {self.sh:,.6g}")
        return "\n".join(lines)


def complexities(
    means: ArrayLike, sigma: float = 1.0, *, target: float = 0.0, direction: str = "above"
) -> Complexities:
    """Return the complexities of arms with these true means. Raises `InputError` if none beats the target."""
    return complexities_of(Problem.of(means, sigma, target=target, direction=direction))


def complexities_of(problem: Problem) -> Complexities:
    effects, best, arms = np.sort(problem.effects)[::-1], problem.best, problem.arms
    costs = (1 / np.maximum(best, best - effects)) ** 2
    with np.errstate(divide="ignore", over="ignore"):
        greedy = float(((1 / effects) ** 2).sum())
    cap = float(costs.sum())
    pos = arms * float(costs[0]) / float(((np.maximum(effects, 0) / best) ** 2).sum())
    halving = (problem.halvings + 1) * float((np.arange(1, arms + 1) * costs).max())
    cert, cert_term = _least(cap=cap, pos=pos)
    htg, htg_term = _least(greedy=greedy, pos=pos, halving=halving)
    sh = problem.halvings * min(greedy, arms * float(costs[0]))
    return Complexities(cap, pos, cert, htg, sh, greedy, halving, cert_term, htg_term)


def _least(**terms: float) -> tuple[float, str]:
    least = min(terms.values())
    return least, next(name for name, value in terms.items() if value <= least * (1 + 1e-12))
