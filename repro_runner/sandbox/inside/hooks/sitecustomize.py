"""Loaded in GPU runs. JAX can hold a CUDA context and still compute on the CPU, which only JAX knows.

The marker can turn a GPU run into a CPU run and never the reverse, so a script gains nothing by forging it.
"""

import atexit
import contextlib
import sys
import threading


def _note_cpu_backend() -> None:
    with contextlib.suppress(Exception):
        bridge = sys.modules["jax._src.xla_bridge"]
        if bridge._backends and bridge.default_backend() == "cpu":
            open("/tmp/.computed-on-cpu", "w").close()


# JAX clears its backends in an exit handler of its own, which runs before ours would. Those of `threading` run first.
getattr(threading, "_register_atexit", atexit.register)(_note_cpu_backend)
