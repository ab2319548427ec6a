"""Tails as normal scores, which stay ordered where probabilities round to 1."""

import math

from surearm.core.kernel import kernel


@kernel
def divergence(rate: float, other: float) -> float:
    """The Kullback-Leibler divergence of two Bernoulli distributions; `other` lies strictly between 0 and 1."""
    gap = rate - other
    up = rate * math.log1p(gap / other) if gap > -other else 0.0
    down = (1 - rate) * math.log1p(-gap / (1 - other)) if gap < 1 - other else 0.0
    return max(0.0, up + down)


@kernel
def saddlepoint_score(a: float, b: float, x: float) -> float:
    """The z with Phi(z) = P(Beta(a, b) > x): within 0.02 where a, b >= 1, and 1e-6 where both exceed 2,000."""
    total = a + b
    rate = a / total
    sd = math.sqrt(a * b / total)
    wald = (a - total * x) / sd
    if abs(wald) < 1e-3:
        return wald - (1 - 2 * rate) / (3 * sd)
    root = math.copysign(math.sqrt(2 * total * divergence(rate, x)), wald)
    return root + math.log(wald / root) / root


@kernel
def exact_score(a: float, b: float, x: float) -> float:
    """The z with Phi(z) = P(Beta(a, b) > x), by the continued fraction of the incomplete Beta function."""
    sign = 1.0
    if x > (a + 1) / (a + b + 2):
        a, b, x, sign = b, a, 1 - x, -1.0
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction = d
    for step in range(2, 2000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        d = 1 / (1 + term * d)
        c = 1 + term / c
        fraction *= c * d
        if step % 2 and abs(c * d - 1) < 1e-13:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    log_below = a * math.log(x) + b * math.log1p(-x) - log_beta + math.log(fraction / a)
    if log_below > -math.log(2):
        sign, log_below = -sign, math.log(max(1e-300, -math.expm1(log_below)))
    return sign * tail_score(log_below)


@kernel
def tail_score(log_tail: float) -> float:
    """The z >= 0 beyond which a standard normal has this log probability: Hastings' start, then Newton's method."""
    t = math.sqrt(-2 * log_tail)
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    if z < 30:
        for _ in range(2):
            tail = math.erfc(z / math.sqrt(2)) / 2
            z += (math.log(tail) - log_tail) * tail * math.sqrt(2 * math.pi) * math.exp(z * z / 2)
    return z
