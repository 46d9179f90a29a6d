"""floor, exp, log and tanh of a whole vector: the C library takes one number at a time."""

import math
from collections.abc import Sequence

import numpy as np

from glassnet.compute.kernels.vectors import Value
from glassnet.compute.target import host

_LN2_HIGH = 0.693359375  # Few bits, so that its product with a whole number is exact.
_LN2_LOW = -2.121944400546905827679e-4


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.call("fmuladd", x, coefficient)
    return total


def _power_of_two(n: Value) -> Value:
    limits = np.finfo(n.code.dtype)
    return ((n + (limits.maxexp - 1)) << limits.nmant).cast("bitcast", limits.dtype)


def _split_exp(x: Value) -> tuple[Value, Value]:
    """Whole numbers n and small p with exp(x) = 2ⁿ (1 + p)."""
    limits = np.finfo(x.code.dtype)
    rounder = x.like(1.5 * 2.0**limits.nmant)  # Adding it leaves a number rounded, in the sum's low bits.
    shifted = x.call("fmuladd", math.log2(math.e), rounder)
    n = shifted - rounder
    rest = n.call("fmuladd", -_LN2_LOW, n.call("fmuladd", -_LN2_HIGH, x))
    terms = 7 if limits.bits == 32 else 13
    whole = f"int{limits.bits}"
    p = rest * _polynomial(rest, [1 / math.factorial(k + 1) for k in range(terms)])
    return shifted.cast("bitcast", whole) - rounder.cast("bitcast", whole), p


def floor(x: Value) -> Value:
    limits = np.finfo(x.code.dtype)
    if host().vector_bytes > 16:
        return x.call("floor")
    cut = x.cast("fptosi", f"int{limits.bits}").cast("sitofp", limits.dtype)  # The oldest CPUs have no instruction.
    return (x.call("fabs") < 2.0**limits.nmant).choose((cut > x).choose(cut - 1.0, cut), x)


def exp(x: Value) -> Value:
    reach = 1.3 * np.finfo(x.code.dtype).maxexp  # Far enough to reach 0 and infinity, in two factors.
    n, p = _split_exp(x.clamp(-reach, reach))
    return (p + 1.0) * _power_of_two(n >> 1) * _power_of_two(n - (n >> 1))


def tanh(x: Value) -> Value:
    n, p = _split_exp(x.clamp(-20.0, 20.0) * 2.0)
    scale = _power_of_two(n)
    exp_minus_one = scale.call("fmuladd", p, scale - 1.0)
    return exp_minus_one / (exp_minus_one + 2.0)


def log(x: Value) -> Value:
    """With x = 2ⁿ m and m near 1, log m = 2 artanh((m − 1) / (m + 1))."""
    limits = np.finfo(x.code.dtype)
    whole = f"int{limits.bits}"
    bits = x.cast("bitcast", whole)
    n = (bits - x.like(math.sqrt(0.5)).cast("bitcast", whole)) >> limits.nmant
    m = (bits - (n << limits.nmant)).cast("bitcast", limits.dtype)
    s = (m - 1.0) / (m + 1.0)
    series = s * _polynomial(s * s, [2 / (2 * k + 1) for k in range(5 if limits.bits == 32 else 11)])
    result = n.cast("sitofp", limits.dtype).call("fmuladd", math.log(2), series)
    special = x.compare("==", 0.0).choose(x.like(-math.inf), x.call("sqrt"))  # The root is NaN or infinite as needed.
    return ((x > 0.0) & (x < math.inf)).choose(result, special)
