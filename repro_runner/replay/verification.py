"""Says whether a proposed change fixes the issue, from a replay that had its base and its head for sides."""

from repro_runner.replay.start import Start
from repro_runner.result import Fix, Result, Role, Run

_ROLES: dict[Role, Role] = {"reported": "base", "latest": "head"}


def verified(replayed: Start | Result) -> Result:
    if isinstance(replayed, Result):
        return replayed.but(fix="cannot-tell")
    result = replayed.result
    runs = tuple(run.but(role=_ROLES.get(run.role, run.role)) for run in result.runs)
    sides = {run.role: run for run in runs}
    fix, reason = _answer(result, sides["base"], sides.get("head"))
    has_failed = result.verdict in ("reproduced", "fixed")
    return result.but(verdict="reproduced" if has_failed else "inconclusive", fix=fix, reason=reason, runs=runs)


def _answer(result: Result, base: Run, head: Run | None) -> tuple[Fix, str]:
    at_base = f"the base, {(base.commit or '')[:7]}"
    if base.outcome != "same-failure":
        return "cannot-tell", f"Cannot tell: the failure does not show on {at_base} ({base.summary})."
    if not head:
        return "cannot-tell", f"Cannot tell: {at_base}, fails, but the head could not be run."
    at_head = f"the head, {(head.commit or '')[:7]}"
    if result.verdict == "fixed":
        return "verified", f"Verified: the script fails on {at_base}, and is right on {at_head}."
    if result.verdict == "reproduced" and head.outcome == "same-failure":
        return "not-fixed", f"Not fixed: the script fails on {at_head}, as it does on {at_base}."
    if head.outcome == "same-failure":
        return "cannot-tell", f"Cannot tell: {at_base}, and {at_head}, do the same, which may not be the reported bug."
    doubt = "too few runs confirm that" if head.outcome == "passed" else "that could not be confirmed as right"
    return "cannot-tell", f"Cannot tell: {at_head}, differs from {at_base} ({head.summary}), but {doubt}."
