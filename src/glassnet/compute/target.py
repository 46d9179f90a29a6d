"""The CPU that kernels are compiled for, and the register tiles that suit it."""

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        return 64 if "+avx512f" in features else 32 if "+avx2" in features else 16

    @property
    def registers(self) -> int:
        return 16 if self.is_x86 and self.vector_bytes < 64 else 32


@cache
def host() -> Target:
    """This CPU, or the one that Numba's own two environment variables name."""
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = "" if cpu == "generic" else llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), cpu, os.environ.get("NUMBA_CPU_FEATURES", features))


def has_fast_bfloat16() -> bool:
    """AMD's Zen 4 and later multiply bfloat16 at twice the rate of float32. Intel's vector units would gain nothing."""
    return host().cpu.startswith("znver") and {"+avx512f", "+avx512bf16"} <= set(host().features.split(","))
