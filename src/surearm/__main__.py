"""Starts the command line. Ctrl-C is taken in hand first, since importing is most of a short command's time."""

import _thread
import gc
import math
import signal
import sys
import time
from types import FrameType

_INTERRUPTED = 130
# An exception inside an import or one of LLVM's callbacks is swallowed, turned into another, or crashes the process.
_FRAGILE = ("importlib._bootstrap", "_frozen_importlib", "llvmlite.")
_PATIENCE_SECONDS = 2.0


class _CtrlC:
    """Raises KeyboardInterrupt as Python does, but where it will get through."""

    def __init__(self) -> None:
        self.pressed_at = math.inf
        self.over = False
        self._main_thread = _thread.get_ident()

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.pressed_at = min(self.pressed_at, time.monotonic())
        while frame and not str(frame.f_globals.get("__name__")).startswith(_FRAGILE):
            frame = frame.f_back
        if frame is None or time.monotonic() > self.pressed_at + _PATIENCE_SECONDS:
            raise KeyboardInterrupt
        _thread.start_new_thread(self._press_again, ())

    def unraisable(self, event: sys.UnraisableHookArgs) -> None:
        """Called with what a finalizer or a callback from C has raised."""
        if isinstance(event.exc_value, KeyboardInterrupt):
            _thread.start_new_thread(self._press_again, ())
        elif self.pressed_at == math.inf:  # afterwards, objects that were half made complain as they go
            sys.__unraisablehook__(event)

    def _press_again(self) -> None:
        time.sleep(0.005)
        if self.over:
            return
        if hasattr(signal, "pthread_kill"):  # which also ends a wait
            signal.pthread_kill(self._main_thread, signal.SIGINT)
        else:
            _thread.interrupt_main()


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects that last, and sweeping them is a fifth of a short command
    ctrl_c = _CtrlC()
    heeded = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        try:
            if heeded:
                signal.signal(signal.SIGINT, ctrl_c)
                sys.unraisablehook = ctrl_c.unraisable
            from surearm import cli

            if ctrl_c.pressed_at < math.inf:  # a short command could end between two repeats of the press
                raise KeyboardInterrupt
            cli.main()
        finally:
            ctrl_c.over = True
            gc.freeze()
            if heeded:  # From here on there is nothing to tidy that cannot be cut short.
                signal.signal(signal.SIGINT, signal.SIG_DFL)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except Exception:
        if ctrl_c.pressed_at == math.inf:
            raise
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()
