"""Recognises a bug in XLA, and dumps the compiler's input for it."""

from dataclasses import replace

from repro_runner.checks.kinds import ValueCheck
from repro_runner.replay.start import Start

HLO_CHARACTERS = 500_000
# The sandbox takes no path in a variable, so the script's own process asks for the dump.
_DUMPING = """\
import os
os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_dump_to=hlo --xla_dump_hlo_as_text"
exec(compile({script!r}, "repro.py", "exec"))
"""
_COMPILER_SIGNATURES = {"compiler-crash", "illegal-memory-access", "cudnn-plan-failure"}


def is_compiler_bug(start: Start) -> bool:
    check, signatures = start.context.check, start.context.job.signatures
    is_a_signal = any(failure.kind == "signal" for failure in check.symptom.failures)
    is_below_python = is_a_signal or not _COMPILER_SIGNATURES.isdisjoint(signatures)
    differs_when_compiled = isinstance(check, ValueCheck) and "jit" in check.script
    return "jaxlib" in start.built.versions and (is_below_python or differs_when_compiled)


def dump_hlo(start: Start, script: str) -> str | None:
    """The modules as XLA received them. The last ones are kept, since a crash comes from the last."""
    start.context.progress("Dumping HLO")
    request = start.context.request(script=_DUMPING.format(script=script))
    request = replace(request, collect="hlo/*.before_optimizations.txt")
    kept: list[str] = []
    room = HLO_CHARACTERS
    for name, text in sorted(start.context.lab.run(start.built, request).files.items(), reverse=True):
        module = f"// {name}\n{text.rstrip()}\n"
        if len(module) < room:
            kept.insert(0, module)
            room -= len(module) + 1
    return "\n".join(kept) or None
