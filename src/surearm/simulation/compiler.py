"""Compiles kernels with Numba, and keeps the machine code between processes."""

import dataclasses
import functools
import hashlib
import operator
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.extending import intrinsic, lower_builtin, models, overload, register_jitable, register_model

from surearm.core.kernel import KERNELS, invoke
from surearm.core.state import Arm, Run
from surearm.errors import InputError
from surearm.simulation import own
from surearm.simulation.truth import Truth

_OPTIONS = {"error_model": "numpy", "_nrt": False}  # kernels allocate nothing, so they need no reference counts
_PACKAGE = Path(__file__).parents[1]
_lock = threading.RLock()
_registered: set[Callable[..., Any]] = set()
_parts: dict[tuple[Hashable, str], Any] = {}


def _layout(state: type) -> np.dtype[np.void]:
    kinds = {int: "i8", float: "f8", bool: "?"}
    fields = [
        (field.name, "u8" if field.name in ("rng", "seed") else kinds.get(field.type, "i8"))  # type: ignore[arg-type]
        for field in dataclasses.fields(state)
    ]
    return np.dtype(fields, align=True)


LAYOUTS = {state: _layout(state) for state in (Run, Arm, Truth)}
RUN, ARM, TRUTH = (numba.from_dtype(layout) for layout in LAYOUTS.values())


class Rows(numba.types.Array):  # type: ignore[misc]
    """Records that are never indexed from the end. Allowing for that would take 7% of a simulation's time."""

    def __init__(self, row: Any) -> None:
        super().__init__(row, 1, "C", name=f"rows({row})")


register_model(Rows)(models.ArrayModel)


@lower_builtin(operator.getitem, Rows, numba.types.Integer)  # type: ignore[untyped-decorator]
def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(rows.data, [context.cast(builder, values[1], signature.args[1], numba.intp)])


_ARMS, _TABLE = Rows(ARM), numba.float64[::1]
_SIGNATURES = {
    "allocate": numba.void(RUN, _ARMS),
    "index": numba.float64(RUN, ARM),
    "pool": numba.void(RUN, _ARMS),
    "score": numba.void(RUN, ARM, ARM),
    "judge": numba.float64(RUN, _ARMS, numba.int64),
    "source": numba.void(RUN, ARM, TRUTH, numba.int64, _TABLE),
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


@functools.cache
def _cache_folder() -> Path | None:
    """A folder for this very source: Numba itself notices an edit only in the file that it was asked to compile."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version} {_PACKAGE}".encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if b"@kernel" in source or path.name in ("state.py", "moments.py", "truth.py"):
            digest.update(source)
    folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("surearm")) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


@functools.cache
def _announce() -> None:
    kept = "only the first time" if _cache_folder() else "every time, unless NUMBA_CACHE_DIR names a writable folder"
    print(f"surearm: compiling the simulator. This takes a few seconds, {kept}.", file=sys.stderr, flush=True)


def _register_kernels() -> None:
    for pending in set(KERNELS) - _registered:
        register_jitable(**_OPTIONS, no_cfunc_wrapper=True, forceinline=True)(pending)
        _registered.add(pending)


def _compile(function: Callable[..., Any], decorator: Callable[..., Any]) -> Any:
    folder = _cache_folder()
    with _lock:
        _register_kernels()
        stem = f"{function.__module__.rpartition('.')[2]}.{function.__qualname__}"
        if not (folder and any(folder.glob(f"*/{stem}-*.nbi"))):
            _announce()
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, os.fspath(folder or "")
        try:
            return decorator(cache=folder is not None, **_OPTIONS)(function)
        finally:
            numba.config.CACHE_DIR = theirs


def _compile_part(function: Callable[..., Any], role: str) -> Any:
    if own.is_built_in(function):
        return _compile(function, functools.partial(numba.cfunc, _SIGNATURES[role]))
    _register_kernels()
    args = tuple(ARM[::1] if arg == _ARMS else arg for arg in _SIGNATURES[role].args)  # which Numba can check
    try:
        return numba.cfunc(_SIGNATURES[role].return_type(*args), **_OPTIONS)(own.guarded(function, role, args))
    except Exception as error:  # Numba reports what it does not support in many ways
        raise InputError(f"Numba cannot compile the rule's {role} function. {own.ALLOWED}\n{error}") from None


def address(function: Callable[..., Any], role: str) -> int:
    """Compile a part, and return the address at which `invoke` finds it."""
    key = own.fingerprint(function), role
    with _lock:  # two threads must not each compile it, since only one copy is kept alive
        if key not in _parts:
            _parts[key] = _compile_part(function, role)
        return int(_parts[key].address)


@functools.cache
def entry(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a kernel that Python calls, and that lets other threads run meanwhile."""
    return _compile(function, functools.partial(numba.njit, signature, nogil=True, no_cfunc_wrapper=True))


def record(state: Run | Arm | Truth, rows: int = 1) -> np.ndarray[Any, np.dtype[np.void]]:
    """Return `rows` copies of a state, laid out for compiled code."""
    layout = LAYOUTS[type(state)]
    values = ((name, getattr(state, name)) for name in layout.names or ())
    return np.array([tuple(address(v, name) if callable(v) else v for name, v in values)], layout).repeat(rows)
