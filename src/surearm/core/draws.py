"""Random draws from `run.rng`: SplitMix64, so that any key starts a stream at no cost."""

import math
from typing import Any

import numpy as np

from surearm.core.kernel import kernel
from surearm.core.state import Run

_MASK = 0xFFFFFFFFFFFFFFFF
_GOLDEN = 0x9E3779B97F4A7C15
_TAIL = 3.6541528853610088  # Marsaglia and Tsang's 256-layer ziggurat: where its tail starts, and a layer's area
_AREA = 0.00492867323399


def _ziggurat_edges() -> list[float]:
    edges = [_AREA / math.exp(-_TAIL * _TAIL / 2), _TAIL]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return [*edges, 0.0]


_EDGES = np.array(_ziggurat_edges())
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


@kernel
def scramble(bits: Any) -> Any:
    """Mix 64 bits: of a number, or of each in an array."""
    bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & _MASK
    return bits ^ (bits >> 31)


@kernel
def restart(run: Run, stream: int, position: int) -> None:
    """Make the next draws a pure function of the run's seed and these two non-negative numbers."""
    run.rng = stream  # passing through the field makes a number unsigned in compiled code
    key = scramble((run.seed + run.rng * _GOLDEN) & _MASK)
    run.rng = position
    run.rng = scramble((key + run.rng * _GOLDEN) & _MASK)


@kernel
def _bits(run: Run) -> int:
    run.rng = (run.rng + _GOLDEN) & _MASK
    bits: int = scramble(run.rng)
    return bits


@kernel
def uniform(run: Run) -> float:
    """A draw from the open interval (0, 1)."""
    return (float(_bits(run) >> 12) + 0.5) * 2.0**-52


@kernel
def normal(run: Run) -> float:
    """A standard normal draw."""
    bits = _bits(run)
    layer = bits & 255
    x = (float(bits >> 12) * 2.0**-51 - 1.0) * float(_EDGES[layer])
    return x if abs(x) < _EDGES[layer + 1] else _normal_edge(run, layer, x)


@kernel
def _normal_edge(run: Run, layer: int, x: float) -> float:
    """The rare draw that falls outside the core of its layer."""
    while abs(x) >= _EDGES[layer + 1]:
        if layer == 0:
            while True:
                beyond = -math.log(uniform(run)) / _TAIL
                if -2.0 * math.log(uniform(run)) > beyond * beyond:
                    return math.copysign(_TAIL + beyond, x)
        if _HEIGHTS[layer] + uniform(run) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < math.exp(-x * x / 2):
            break
        layer = int(256 * uniform(run))
        x = (2.0 * uniform(run) - 1.0) * float(_EDGES[layer])
    return x


@kernel
def chi_square(run: Run, df: int) -> float:
    """A chi-square draw, by Marsaglia and Tsang's gamma method."""
    if df == 1:
        return normal(run) ** 2
    shape = df / 2 - 1 / 3
    scale = 1 / math.sqrt(9 * shape)
    while True:
        x = normal(run)
        v = (1 + scale * x) ** 3
        u = uniform(run)
        if v > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + shape * (1 - v + math.log(v))):
            return 2 * shape * v


@kernel
def binomial(n: int, p: float, z: float) -> int:
    """Turn a standard normal draw into a binomial one, so that the same noise gives like outcomes.

    Exact below a variance of 12 or so; above, a Cornish-Fisher quantile whose distribution function is within 0.001.
    """
    flipped = p > 0.5
    if flipped:
        p, z = 1 - p, -z
    variance = n * p * (1 - p)
    if variance < 12:
        hits = 0
        mass = math.exp(n * math.log1p(-p))
        odds = p / (1 - p)
        rest = math.erfc(-z / math.sqrt(2)) / 2 - mass
        while rest > 0 and hits < n and mass > 1e-18:
            hits += 1
            mass *= odds * (n - hits + 1) / hits
            rest -= mass
    else:
        sd = math.sqrt(variance)
        spread = p * (1 - p)
        x = (
            n * p
            + sd * z
            + (1 - 2 * p) * (z * z - 1) / 6
            - z * (2 - 14 * spread + (1 + 2 * spread) * z * z) / (72 * sd)
        )
        hits = max(0, min(n, int(x + 0.5)))
    return n - hits if flipped else hits
