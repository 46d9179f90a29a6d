"""Compiles each kernel once, and keeps its machine code on disk.

Numba's own cache needs Numba imported and warmed up, which takes longer than training a small network. So the
object file is kept instead, and llvmlite, Numba's back end, loads it in about a millisecond.
"""

import hashlib
import importlib
import logging
import os
import re
import threading
import time
import uuid
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from glassnet.compute.jobs import Source
from glassnet.compute.target import host

CACHE_BYTES = 64 << 20  # Several thousand kernels.
_CACHE_FILE = re.compile(r"kernel_[0-9a-f]{32}(\.[0-9a-f]{32})?")
_DAY = 24 * 3600

log = logging.getLogger("glassnet.compiling")
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def kernel(name: str, *variant: Hashable) -> int:
    """The address of the C function `void kernel(job)` that `kernels.<name>(*variant)` defines."""
    symbol = "kernel_" + hashlib.sha256(repr((name, variant, host(), _version())).encode()).hexdigest()[:32]
    folder = os.environ.get("GLASSNET_CACHE_DIR") or platformdirs.user_cache_dir("glassnet", appauthor=False)
    path = Path(folder, symbol)
    with _lock:
        code = _read(path)
        if code is None:
            log.info("Compiling %s for this CPU", name)
            code = _compile(name, variant, symbol)
            _write(path, code)
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine.get_function_address(symbol)


@cache
def _version() -> str:
    digest = hashlib.sha256(llvmlite.__version__.encode())
    here = Path(__file__)
    for source in (
        here,
        here.with_name("jobs.py"),
        here.with_name("target.py"),
        *sorted(here.parent.glob("kernels/*.py")),
    ):
        digest.update(source.read_bytes())
    return digest.hexdigest()


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        content = path.read_bytes()
        checksum, code = content[:32], content[32:]
        if hashlib.sha256(code).digest() == checksum:
            _note_use(path)
            return code
    return None


def _note_use(path: Path) -> None:
    with suppress(OSError):  # The cache may be read-only.
        if path.stat().st_mtime < time.time() - _DAY:
            os.utime(path)


@cache
def _prune(folder: Path) -> None:
    """Once in each process that compiles, removes the least recently used kernels that pass the cache's limit."""
    files = [(file.stat(), file) for file in folder.iterdir() if _CACHE_FILE.fullmatch(file.name)]
    total = 0
    for status, file in sorted(files, key=lambda each: each[0].st_mtime, reverse=True):
        total += status.st_size
        if total > CACHE_BYTES:
            file.unlink(missing_ok=True)


def _write(path: Path, code: bytes) -> None:
    with suppress(OSError):  # With nowhere to keep it, the next process compiles again.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(path)
        _prune(path.parent)


def _machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = host()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=3, reloc="static" if target.is_x86 else "default", jit=True
    )


@cache
def _engine() -> llvm.ExecutionEngine:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    # Never freed: a worker thread may still be inside a kernel while the interpreter shuts down.
    engine._owned = True
    return engine


def _compile(name: str, variant: tuple[Hashable, ...], symbol: str) -> bytes:
    module_name, function_name = name.split(".")
    define = getattr(importlib.import_module(f"glassnet.compute.kernels.{module_name}"), function_name)
    source: Source = define(*variant)
    module, machine = llvm.parse_assembly(source.text), _machine()
    module.triple, module.data_layout = host().triple, str(machine.target_data)
    # With one entry point left, LLVM drops the error paths that would call back into Numba's runtime.
    for item in [*module.functions, *module.global_variables]:
        if item.name == source.entry:
            item.name = symbol
        elif not item.is_declaration:
            item.linkage = llvm.Linkage.internal
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    outside = [item.name for item in module.functions if item.is_declaration and not item.name.startswith("llvm.")]
    if outside:
        raise RuntimeError(f"Kernel {name} must stand alone, but calls {outside}")
    return machine.emit_object(module)
