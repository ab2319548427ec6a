"""Compiles kernels with Numba, and keeps the machine code between processes."""

import dataclasses
import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import binding, ir
from numba.extending import intrinsic, overload

from surearm.core.kernel import DECLARED, KERNELS, MEMORY_WORDS, invoke
from surearm.core.state import Arm, Claim, Decision, Engine, Evidence, Race, Row, Run
from surearm.errors import InputError
from surearm.simulation import loop, user_code
from surearm.simulation.sources import Truth

_OPTIONS = {"error_model": "numpy", "_nrt": False}  # kernels allocate nothing, so they need no reference counts
_lock = threading.RLock()
_registered: set[Callable[..., Any]] = set()
_compiled: dict[tuple[Hashable, str], Any] = {}


@functools.cache
def layout(state: type) -> np.dtype[np.void]:
    """An unsigned `Row` spares each look-up the test for an index from the end."""
    by_type: dict[Any, Any] = {float: "f8", "float": "f8", bool: "?", "bool": "?", Row: "u4"}
    by_name = {"rng": "u8", "seed": "u8", "memory": ("i8", MEMORY_WORDS)}
    fields = [(f.name, by_name.get(f.name) or by_type.get(f.type, "i8")) for f in dataclasses.fields(state)]
    return np.dtype(fields, align=True)


RUN, ARM, CLAIM, EVIDENCE, TRUTH = (numba.from_dtype(layout(state)) for state in (Run, Arm, Claim, Evidence, Truth))
_STATE = RUN, ARM[::1], CLAIM[::1], EVIDENCE[::1]
_RACE = numba.types.NamedTuple((CLAIM[::1], EVIDENCE[::1], numba.float64[:, ::1]), Race)
_ENGINE = numba.types.NamedTuple((*_STATE, numba.from_dtype(layout(Decision)), _RACE), Engine)
_WORLD = TRUTH[::1], numba.float64[::1], numba.from_dtype(loop.SETUP), numba.from_dtype(loop.STEP)[::1]
_LOOP = numba.void(
    _ENGINE,
    *(numba.int64[::1], numba.int64[::1]),
    *_WORLD,
    *(numba.float64[:, ::1], numba.boolean[:, ::1]),
    *(numba.from_dtype(loop.OUTCOME)[::1], numba.int64[::1], numba.boolean[::1]),
)
_SIGNATURES = {
    **dict.fromkeys(("record", "review", "conclude"), numba.void(_ENGINE)),
    "end_day": numba.void(*_STATE),
    "serve": numba.void(_ENGINE, *_WORLD),
    **dict.fromkeys(("allocate", "afford", "retire"), numba.void(RUN, ARM[::1])),
    "index": numba.float64(RUN, ARM),
    "pool": numba.void(CLAIM, EVIDENCE[::1]),
    "score": numba.void(CLAIM, EVIDENCE, EVIDENCE),
    "judge": numba.float64(CLAIM, EVIDENCE[::1], numba.int64),
    **dict.fromkeys(("block", "skip_ahead"), numba.void(RUN, CLAIM, EVIDENCE, TRUTH, numba.int64, numba.float64[::1])),
}
_RETURNS = {signature.args: signature.return_type for signature in _SIGNATURES.values()}


@intrinsic  # type: ignore[untyped-decorator]
def _call_address(typing_context: Any, address: Any, args: Any) -> Any:
    returned = _RETURNS[tuple(args)]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(context.get_value_type(returned), [context.get_value_type(arg) for arg in args])
        function = builder.inttoptr(values[0], shape.as_pointer())
        return builder.call(function, [builder.extract_value(values[1], i) for i in range(len(args))])

    return returned(address, args), generate


@overload(invoke, strict=False, jit_options={**_OPTIONS, "forceinline": True})  # type: ignore[untyped-decorator]
def _invoke(part: Any, *args: Any) -> Any:
    return lambda part, *args: _call_address(part, args)


def _register_state(state_of: Callable[..., Any], state: Any) -> None:
    """Compiled code finds declared state by reading its owner's `memory` as that record."""

    @intrinsic  # type: ignore[untyped-decorator]
    def view(typing_context: Any, owner: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            start = builder.gep(values[0], [context.get_constant(numba.intp, at) for at in (0, owner.offset("memory"))])
            return builder.bitcast(start, context.get_value_type(state))

        return state(owner), generate

    overload(state_of, strict=False, jit_options={**_OPTIONS, "forceinline": True})(lambda owner: lambda o: view(o))


def _register_kernel(kernel: Callable[..., Any]) -> None:
    options = {**_OPTIONS, "no_cfunc_wrapper": True, "forceinline": True}
    overload(kernel, strict=False, jit_options=options)(
        lambda *args, **keywords: kernel if user_code.is_built_in(kernel) else user_code.compilable(kernel)
    )


def register_kernels() -> None:
    for pending in {*KERNELS, *DECLARED} - _registered:
        if pending in DECLARED:
            _register_state(pending, numba.from_dtype(layout(DECLARED[pending])))
        else:
            _register_kernel(pending)
        _registered.add(pending)


def _content(value: Any, seen: set[FunctionType]) -> Any:
    """All that a kernel's machine code is made from: its instructions, and what they name, wherever that is defined."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_content(each, seen) for each in value.co_consts]
    if isinstance(value, FunctionType):
        if value in DECLARED:
            return layout(DECLARED[value])
        if value in seen or not user_code.is_built_in(value):
            return value.__qualname__
        seen.add(value)
        return _content(value.__code__, seen), user_code.surroundings(value, lambda each: _content(each, seen))
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return value if isinstance(value, int | float | str | tuple) else getattr(value, "_fields", None)


def _cache_key(function: Callable[..., Any], signature: Any) -> str:
    """Numba itself notices an edit only in the file that it was asked to compile, and then by that file's time."""
    file = Path(function.__code__.co_filename)
    machine = numba.__version__, sys.version, binding.get_host_cpu_name(), file, file.stat().st_mtime
    made_from = machine, signature, _SIGNATURES, _content(function, set()), Path(__file__).read_bytes()
    return hashlib.sha256(repr(made_from).encode()).hexdigest()[:24]


def _cache_entry(function: Callable[..., Any], signature: Any) -> Path:
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("surearm")) / _cache_key(function, signature)


def _checksum(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*/*")))).hexdigest()


@functools.cache
def _announce(cached: bool) -> None:
    kept = "only the first time" if cached else "every time, unless NUMBA_CACHE_DIR names a writable folder"
    print(f"surearm: compiling the simulator. This takes a few seconds, {kept}.", file=sys.stderr, flush=True)


def _compile_in(folder: Path | None, function: Callable[..., Any], decorator: Callable[..., Any]) -> Any:
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, os.fspath(folder or "")
    try:
        return decorator(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = theirs


def _compile(function: Callable[..., Any], signature: Any, decorator: Callable[..., Any]) -> Any:
    """A cache entry is written whole or not at all, and is used only if it is as it was written."""
    register_kernels()
    decorator = functools.partial(decorator, signature)
    with suppress(OSError):
        entry = _cache_entry(function, signature)
        with suppress(OSError):
            if (entry / "checksum").read_bytes() == _checksum(entry).encode() and os.access(entry, os.W_OK):
                return _compile_in(entry, function, decorator)
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent, ignore_cleanup_errors=True) as draft:
            _announce(True)
            compiled = _compile_in(Path(draft), function, decorator)
            with suppress(OSError):
                Path(draft, "checksum").write_text(_checksum(Path(draft)))
                shutil.rmtree(entry, ignore_errors=True)
                os.rename(draft, entry)
            return compiled
    _announce(False)
    return _compile_in(None, function, decorator)


def _compile_part(function: Callable[..., Any], role: str) -> Any:
    signature = _SIGNATURES[role]
    if user_code.is_built_in(function):
        return _compile(function, signature, numba.cfunc)
    register_kernels()
    try:
        return numba.cfunc(signature, **_OPTIONS)(user_code.guarded(function, role, signature.args))
    except Exception as error:  # Numba reports what it does not support in many ways
        raise InputError(f"Numba cannot compile the rule's {role} function. {user_code.ALLOWED}\n{error}") from None


def address(function: Callable[..., Any], role: str) -> int:
    """Compile a part, and return the address at which `invoke` finds it."""
    key = user_code.fingerprint(function), role
    with _lock:  # two threads must not each compile it, since only one copy is kept alive
        if key not in _compiled:
            _compiled[key] = _compile_part(function, role)
        return int(_compiled[key].address)


def compiled_loop() -> Any:
    """The kernel that Python calls, which lets other threads run meanwhile."""
    with _lock:
        if (loop.repeat, "loop") not in _compiled:
            decorator = functools.partial(numba.njit, nogil=True, no_cfunc_wrapper=True)
            _compiled[loop.repeat, "loop"] = _compile(loop.repeat, _LOOP, decorator)
        return _compiled[loop.repeat, "loop"]


@contextmanager
def compiling_loop() -> Iterator[None]:
    """The loop is half the compiling, so a second process puts it in the cache while this one compiles the parts."""
    with _lock:
        helper = None if (loop.repeat, "loop") in _compiled else _start_helper()
        try:
            yield
            if helper:
                helper.wait()
        finally:
            if helper:
                helper.kill()
                helper.wait()


def _start_helper() -> subprocess.Popen[bytes] | None:
    with suppress(OSError):
        entry = _cache_entry(loop.repeat, _LOOP)
        if entry.exists() or getattr(sys, "frozen", False):  # a frozen program's executable is not Python
            return None
        entry.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=entry.parent).close()
        _announce(True)
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as compiler; compiler.compiled_loop()"],
            env=os.environ | {"NUMBA_CACHE_DIR": str(entry.parent), "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    return None


def records(states: Sequence[Any], kind: type | None = None) -> np.ndarray[Any, np.dtype[np.void]]:
    """Lay out new states of one type for compiled code. `kind` names it, where there may be none."""
    fields = layout(kind or type(states[0]))
    rows = ([(name, getattr(state, name)) for name in fields.names or ()] for state in states)
    return np.array([tuple(address(v, name) if callable(v) else v or 0 for name, v in row) for row in rows], fields)
