"""Runs a script in a fork of an interpreter that has already made its imports, as `python repro.py` would."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import importlib
import sys
import threading
import types

from .usage import holds_gpu


def preload(modules: list[str]) -> bool:
    """Whether a fork is safe afterwards: the threads of a backend that has started would not come along."""
    for module in modules:
        # The script will meet the same error itself.
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(module)
    started = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None)
    return not started and not holds_gpu("/proc/self")


def run_as_main(path: str) -> int:
    faulthandler.enable()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    status = _execute(path)
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    return status


def _execute(path: str) -> int:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    sys.argv = [path]
    sys.path.insert(0, path.rpartition("/")[0])
    importlib.invalidate_caches()
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(main))
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return (leaving.code or 0) & 0xFF
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == __file__:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def without_our_frames(stderr: str) -> str:
    """After a crash, faulthandler prints the whole stack."""
    ours = ('  File "' + __file__.rpartition("/")[0], '  File "<string>", line 1 in <module>')
    return "".join(line for line in stderr.splitlines(keepends=True) if not line.startswith(ours))
