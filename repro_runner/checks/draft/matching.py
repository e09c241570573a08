"""Decides whether a draft's failure is the one that its quote describes. Pure.

A match is *firm* where the run itself gives something that the issue quotes: the error's message, or the wrong value.
Any other rests on the model's reading of the issue, and needs a revision on which the draft passes.
"""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from classifiers.drafts.claims import UnfitDraftError
from classifiers.failures.comparison import compare, missing_names, quotes, same_type
from classifiers.failures.failure import Failure
from classifiers.symptom.quotes import Quotes
from classifiers.symptom.symptom import Claim
from repro_runner.checks.artifacts import is_api_change, unreported_artifact
from repro_runner.checks.check import ending_failures
from repro_runner.checks.draft.flow import Flow, compared_in, deciding, is_a_comparison
from repro_runner.checks.draft.tracing import Raised, Trace
from repro_runner.checks.text.lines import Tokens, words
from repro_runner.checks.text.quoting import Haystack

_GOES_WRONG = re.compile(r"(?i)error|exception|rais|thr[oe]w|fail|crash|br[eo]a?k|abort|warn|unable|can.?n?ot|n.t work")
_DIES = re.compile(r"(?i)crash|seg.{0,12}fault|sig[a-z]{3,4}\b|abort|core dump|die[sd]|kill|check fail|fatal|bus error")
_HANGS = re.compile(r"(?i)hang|freez|frozen|stuck|forever|never|infinite|endless|deadlock|not (?:return|finish|term)")
_RESULTS_IN = (
    r" (?:return|give|gave|get|got|print|yield|output|produce|result|actual|is\b|are\b)\w{0,3}(?: [a-z]{1,8})?"
)
_COMMON_VALUES = ("none", "true", "false", "0", "1", "-1")
# Shorter messages, such as "division by zero", are easily had from Python itself.
_TELLING_WORDS = 5
_ECHO_LENGTH = 12
_ANOTHER_FAILURE = "fails in another way than the quoted words describe"


@dataclass(frozen=True)
class Match:
    statement: ast.stmt
    """The one that decides."""
    is_firm: bool
    values: list[Tokens] | None = None
    """What it compared, if the draft's own check failed."""
    error: Raised | None = None
    """The project's, if that is the failure."""
    props: tuple[ast.stmt, ...] = ()
    """Calls made for their effect, where nothing else ties the check to the issue's words."""


class Matcher:
    def __init__(self, claim: Claim, text: Quotes, project: Collection[str], trace: Trace) -> None:
        """`project` holds its top-level modules."""
        self._claim, self._text, self._project, self._trace = claim, text, project, trace
        self._flow = Flow(trace.tree, project, trace.lines)

    def match(self) -> Match:
        """Raises UnfitDraftError."""
        trace, execution = self._trace, self._trace.execution
        if execution.exit_code == 0:
            raise UnfitDraftError("does not fail every time")
        line = trace.ending.line if trace.ending else trace.lines[-1] if trace.lines else 0
        if not (statement := self._flow.statement_at(line)):
            raise UnfitDraftError("fails before its first line")
        if execution.signal or execution.limit:
            return self._match_death(statement)
        if trace.ending and not _is_own_check(statement, trace.ending):
            self._refuse_probes(trace.errors[:-1])
            return self._match_error(statement, trace.ending)
        caught = [each for each in trace.errors if each is not trace.ending and not self._is_fallback(each)]
        decider = self._flow.decider(statement)
        if caught and (cause := self._flow.statement_at(caught[-1].line)) and self._is_claimed(caught[-1]):
            return replace(self._match_error(cause, caught[-1]), statement=decider)
        self._refuse_probes(caught)
        return self._match_check(decider, statement)

    def confirm_pass(self, failing: Match) -> None:
        """A pass counts only if the run came to the statement that fails elsewhere. Raises UnfitDraftError."""
        trace = self._trace
        self._refuse_probes(trace.errors)
        is_swallowed = failing.error and not all(
            self._is_asked_for(each, failing.error) for each in trace.errors if each.line == failing.error.line
        )
        if trace.execution.exit_code != 0 or is_swallowed or not self._flow.is_reached(failing.statement):
            raise UnfitDraftError("passes on another revision only by skipping its check")

    def _is_asked_for(self, raised: Raised, old: Raised) -> bool:
        """The issue names its type, or words that it has gained and that the draft looks for."""
        text = self._text
        issue = f"{text.title}\n{text.said}\n{text.wanted}"
        if not same_type(raised.name, old.name):
            return raised.name in issue
        sought = (it.value for it in ast.walk(self._trace.tree) if isinstance(it, ast.Constant))
        return any(
            isinstance(it, str) and it in raised.message and it not in old.message and it in issue for it in sought
        )

    def _match_death(self, statement: ast.stmt) -> Match:
        execution = self._trace.execution
        seen = ending_failures(execution)[-1] if execution.signal else Failure(kind="hang")
        is_reported = any(compare(each, seen) == "same" for each in self._claim.failures if execution.signal)
        is_described = (_DIES if execution.signal else _HANGS).search(self._claim.quote)
        if not (is_described or quotes(self._claim.quote, seen.message)):
            raise UnfitDraftError(_ANOTHER_FAILURE)
        self._require_tie(deciding(statement))
        return Match(statement, is_reported)

    def _match_error(self, statement: ast.stmt, raised: Raised) -> Match:
        claim, seen = self._claim, self._without_echo(raised)
        if isinstance(statement, ast.Raise) or not self._flow.calls_project(deciding(statement)):
            is_missing = is_api_change(seen) and not isinstance(statement, ast.Raise)
            if not (is_missing and self._flow.uses_project([statement]) and self._has_message(seen)):
                raise UnfitDraftError(_misspelt(seen) if is_missing else "raises the error by itself")
        script, device = ast.unparse(self._trace.tree), self._trace.execution.device
        if artifact := unreported_artifact(seen, script, claim.failures, device):
            raise UnfitDraftError(f"cannot run here: it {artifact.summary}")
        if seen.message != raised.message and not self._has_message(seen) and self._has_message(raised.failure):
            raise UnfitDraftError("spells out the error's message by itself")
        is_inside = any(
            f"/{module}/" in name or f"/{module}.py" in name for name in raised.files for module in self._project
        )
        if self._has_message(seen) and self._is_claimed(raised):
            if not is_inside:
                self._require_tie(deciding(statement))
            is_native = not raised.files and self._flow.is_a_lone_call(statement)
            is_firm = is_inside or (is_native and len(seen.message.split()) >= _TELLING_WORDS)
            return Match(statement, is_firm, error=raised)
        is_named = any(same_type(each.name, seen.name) for each in claim.errors)
        is_ours = is_inside and is_named and not missing_names(seen.message) & self._written
        if is_api_change(seen) and not is_ours:
            raise UnfitDraftError(_misspelt(seen))
        told = [each for each in (*claim.errors, *claim.failures) if each.name and not each.name.endswith("Warning")]
        rivals = [each for each in told if each.message] or told
        if not self._is_claimed(raised) or (rivals and all(compare(each, seen) == "different" for each in rivals)):
            raise UnfitDraftError(_ANOTHER_FAILURE)
        self._require_tie(deciding(statement))
        return Match(statement, is_firm=False, error=raised)

    def _match_check(self, decider: ast.stmt, statement: ast.stmt) -> Match:
        claim, parts = self._claim, self._failed_parts(decider)
        if not self._flow.calls_project(parts):
            raise UnfitDraftError("fails whatever the project does: its check uses no result of the project's")
        awaits_an_error = any(isinstance(each, ast.Try | ast.With) for each in ast.walk(self._trace.tree))
        if claim.is_only_about_errors or (claim.errors and not awaits_an_error) or self._fakes_an_error(statement):
            raise UnfitDraftError(f"{_ANOTHER_FAILURE}: the project itself must raise the reported error")
        quoted, given = [each for each in claim.errors if each.name.endswith("Warning")], self._trace.warnings
        if quoted and given and all(compare(one, other) == "different" for one in quoted for other in given):
            raise UnfitDraftError(f"{_ANOTHER_FAILURE}: it gives another warning")
        self._require_tie(parts)
        compared = [each for each in compared_in(decider) if each in self._trace.values]
        is_firm = any(map(self._is_the_quoted_value, compared))
        values = [words(self._trace.values[each][0]) for each in compared]
        return Match(decider, is_firm, values, props=self._flow.props(parts, claim.names))

    def _fakes_an_error(self, statement: ast.stmt) -> bool:
        raised = ast.unparse(statement.exc) if isinstance(statement, ast.Raise) and statement.exc else ""
        told = {each.name for each in (*self._claim.errors, *self._claim.failures)} - {"AssertionError", ""}
        return raised.partition("(")[0] in told

    def _failed_parts(self, decider: ast.stmt) -> list[ast.AST]:
        """Of `assert a and b`, the last that was looked at."""
        match decider:
            case ast.Assert(test=ast.BoolOp(op=ast.And(), values=parts)):
                seen: list[ast.AST] = [it for it in parts if not self._trace.values.keys().isdisjoint(ast.walk(it))]
                return seen[-1:]
        return deciding(decider)

    def _require_tie(self, parts: Sequence[ast.AST]) -> None:
        if not self._flow.calls_project(parts):
            raise UnfitDraftError("fails in code that does not call the project")
        terms = self._flow.terms(parts)
        if terms.isdisjoint(self._claim.names):
            named = ", ".join(self._claim.names[:8])
            raise UnfitDraftError(f"checks nothing that the title or the quoted words name ({named})")

    def _is_the_quoted_value(self, node: ast.expr) -> bool:
        texts = self._trace.values[node]
        forms = {words(text) for text in texts} - {()}
        literals = (each for each in self._flow.behind([node]) if _is_literal(each))
        if not self._flow.calls_project([node]) or any(words(ast.unparse(each)) in forms for each in literals):
            return False
        if any(words(each) in forms for each in self._claim.expected) or Haystack(self._text.wanted).has_line(texts[0]):
            return False
        quote, pasted = _spaced(words(self._claim.quote)), Haystack(self._text.pasted)
        is_pasted = any(len(words(each)) > 2 and pasted.has_line(each) for each in texts)
        return is_pasted or any(_is_given_as_a_result(each, quote) for each in forms)

    def _has_message(self, seen: Failure) -> bool:
        """The issue has it, and not as what should happen."""
        claim, text = self._claim, self._text
        told = [each for each in (*claim.errors, *claim.failures) if each.message]
        is_long = len(seen.message.split()) >= _TELLING_WORDS - 1
        is_in_prose = is_long and not told and quotes(f"{text.title}\n{text.said}\n{text.pasted}", seen.message)
        is_told = is_in_prose or any(compare(each, seen) == "same" for each in told)
        return bool(seen.message) and is_told and not quotes(text.wanted, seen.message)

    def _is_claimed(self, raised: Raised) -> bool:
        """The quote speaks of this error, or of an error and of no other."""
        claim = self._claim
        if quotes(claim.quote, raised.message) or quotes(raised.message, claim.quote):
            return True
        if claim.errors:
            return any(same_type(each.name, raised.name) for each in claim.errors)
        return bool(_GOES_WRONG.search(claim.quote))

    def _without_echo(self, raised: Raised) -> Failure:
        """A library's message may only repeat a text that the script gave it."""
        message, tree = raised.message, self._trace.tree
        compared = {each for node in compared_in(tree) for each in ast.walk(node) if _is_literal(node)}
        written = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in compared]
        for text in (*raised.given, *written):
            if isinstance(text, str) and len(text) >= _ECHO_LENGTH and " " in text.strip():
                message = message.replace(text.strip(), "")
        return raised.failure.but(message=message)

    def _refuse_probes(self, caught: Sequence[Raised]) -> None:
        for each in caught:
            if is_api_change(each.failure) and not self._is_fallback(each):
                raise UnfitDraftError(_misspelt(each.failure))

    def _is_fallback(self, raised: Raised) -> bool:
        statement = self._flow.statement_at(raised.line)
        return bool(statement and self._flow.is_an_import_fallback(statement))

    @property
    def _written(self) -> set[str]:
        return set(re.findall(r"\w+", ast.unparse(self._trace.tree)))


def _is_own_check(statement: ast.stmt, raised: Raised) -> bool:
    """An assertion, a `raise` or an exit of the script's own, or one that a testing helper makes for it."""
    if raised.name == "SystemExit" or isinstance(statement, ast.Raise):
        return True
    is_a_helper = isinstance(statement, ast.Expr) and is_a_comparison(statement.value)
    is_from_a_helper = bool(raised.files) and re.search(r"test(?:ing|/|_util)", raised.files[-1])
    return raised.name in ("AssertionError", "Failed") and bool(not raised.files or is_a_helper or is_from_a_helper)


def _is_given_as_a_result(value: Tokens, quote: str) -> bool:
    """A lone value may be in the quote as an input, and a common one may be the right result of another call."""
    text = _spaced(value)
    if len(value) > 1:
        return text in quote
    return text.strip() not in _COMMON_VALUES and bool(re.search(_RESULTS_IN + re.escape(text), quote))


def _is_literal(node: ast.AST) -> bool:
    parts = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.UnaryOp, ast.USub, ast.Load)
    return isinstance(node, ast.expr) and all(isinstance(each, parts) for each in ast.walk(node))


def _misspelt(seen: Failure) -> str:
    return f"uses a name or an argument that this release lacks ({seen.name})"


def _spaced(tokens: Tokens) -> str:
    return f" {' '.join(tokens).lower()} "
