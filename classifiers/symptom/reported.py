"""Reads what the reporter says went wrong, and what should have happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from classifiers.facts import Repro, Signature
from classifiers.failures.failure import Failure
from classifiers.failures.logs import find_warnings
from classifiers.projects.registry import main_project, project_named
from classifiers.prose.sentences import sentences
from classifiers.symptom import complaints, described_errors
from classifiers.symptom.errors import Errors, find_errors, wished_error, with_deaths
from classifiers.symptom.mentions import find_mentions, promised_output, shows_values
from classifiers.symptom.passages import Passage, passages
from classifiers.symptom.slowdown import read_slowdown
from classifiers.symptom.symptom import Guess, QuotedValue, Symptom
from classifiers.symptom.wording import RoleReader
from classifiers.text.blocks import Document
from classifiers.text.lazy_regex import Pattern

# A symptom travels in every job, and a report says what matters early.
_MOST_FAILURES, _MOST_SENTENCES, _MOST_BLOCKS = 8, 80, 60
_GUESSES: dict[Guess, str] = {"indentation": "indentation", "imports": "import "}

_unseeded = Pattern(
    r"\.random\.(?:rand|default_rng\(\)|(?:normal|uniform|choice|perm\w*|shuffle)\((?![^\n]*(?i:key|rng)))|\.rand(?:n|int|perm)?\("
)
_top_frame = Pattern(r"in <module>\n {1,8}([^\n]{1,300})")
_call = Pattern(r"\b(?!print\b|repr\b)(\w{1,60})\(")


@dataclass(frozen=True)
class _Report:
    document: Document
    repro: Repro
    signatures: Sequence[Signature]
    roles: RoleReader
    passages: list[Passage]
    said: list[str]
    """The title, then the sentences of the prose."""
    lowered: list[str]
    prose: str
    comments: list[str]


def read_symptom(
    document: Document, repro: Repro, signatures: Sequence[Signature], package: str | None = None
) -> Symptom:
    """Empty unless there is a script to judge, or a fragment to ask for the rest of."""
    if not (repro.can_run or repro.status == "fragment"):
        return Symptom()
    report = _report(document, repro, signatures, role_reader(repro, package))
    remarks = [line for line in report.comments if "Error" in line or "Exception" in line]
    errors = find_errors(report.passages, report.said + remarks[:20], report.roles)
    failures = with_deaths(errors.suffered, report.lowered, signatures)
    if (
        failures
        and all(each.kind == "exception" for each in failures)
        and described_errors.is_too_lenient(report.lowered[0])
    ):
        return Symptom(script_is_a_test=repro.origin != "reporter")
    is_plain_failure = any(each.message or each.kind == "signal" for each in failures)
    is_plain_failure &= not complaints.names_wrong_values(report.lowered[0])
    # A maintainer's script says by itself whether it is too slow.
    if (
        not failures
        and repro.origin == "reporter"
        and (slowdown := read_slowdown(document, report.lowered, signatures))
    ):
        return Symptom(slowdown=slowdown, pass_in_doubt=_is_other_code(report))
    if is_plain_failure:
        mentions, prints = promised_output(report.passages, repro, report.roles), 0
    else:
        mentions, prints = find_mentions(document, report.passages, repro, report.roles)
    # "With numpy I get this warning" names the other library, and gives no value of its.
    mentions = [
        each for each in mentions if each.role != "reference" or not find_warnings(each.text.partition("\n")[0])
    ]
    has_expected = any(mention.role in ("expected", "reference") for mention in mentions)
    if not failures and not has_expected:
        failures = _unnamed_failures(report)
    symptom = Symptom(
        failure=failures[0] if failures else None,
        other_failures=tuple(failures[1:_MOST_FAILURES]),
        mentions=tuple(each for each in mentions if each.role == "expected" and each.whole),
        should_raise=_should_raise(report, errors, is_settled=bool(failures) or has_expected),
        intermittent=complaints.is_intermittent(report.prose) or _draws_unseeded(repro.code or ""),
        guessed=tuple(guess for guess, word in _GUESSES.items() if any(word in each for each in repro.repairs)),
        pass_in_doubt=_is_other_code(report),
        script_is_a_test=repro.origin != "reporter",
    )
    if is_plain_failure or not _is_about_values(report, failures, mentions, has_expected):
        # With no failure, the report is about a cost, which the expected output does not show to be gone.
        return symptom if failures else symptom.but(mentions=())
    return symptom.model_copy(update=_value_complaint(report, mentions, prints))


def role_reader(repro: Repro, package: str | None) -> RoleReader:
    return RoleReader(project_named(package) if package else main_project(repro.modules))


def _report(document: Document, repro: Repro, signatures: Sequence[Signature], roles: RoleReader) -> _Report:
    code, blocks = repro.code or "", document.blocks[:_MOST_BLOCKS]
    prose = (
        each for block in blocks if block.kind == "prose" and not block.is_heading for each in sentences(block.text)
    )
    said = [document.title[:300], *islice(prose, _MOST_SENTENCES)]
    lowered = [sentence.lower() for sentence in said]
    comments = [line.partition("#")[2].strip()[:600] for line in code.split("\n") if "#" in line][:_MOST_SENTENCES]
    found = list(passages(blocks, repro, roles))
    return _Report(document, repro, signatures, roles, found, said, lowered, "\n".join(lowered), comments)


def _unnamed_failures(report: _Report) -> list[Failure]:
    """A warning that should not be there, or no more than "it raises"."""
    if "warn" in report.lowered[0] and (warnings := find_warnings(report.document.text)):
        return warnings
    if described_errors.says_it_raises(report.lowered, report.roles) and not described_errors.wishes_for_an_error(
        report.prose
    ):
        return [Failure(kind="exception")]
    return []


def _should_raise(report: _Report, errors: Errors, *, is_settled: bool) -> str | None:
    return wished_error(errors, "\n".join([report.prose, *report.comments]).lower(), is_settled=is_settled)


def _is_about_values(report: _Report, failures: list[Failure], mentions: list[QuotedValue], has_expected: bool) -> bool:
    ids = {signature.id for signature in report.signatures if signature.strength != "mentioned"}
    title = report.lowered[0]
    if "performance-regression" in ids or complaints.is_about_cost(title):
        return False
    if failures:
        is_contrasted = has_expected and any(mention.role in ("actual", "shown") for mention in mentions)
        return is_contrasted or complaints.names_wrong_values(title) or ("wrong-result" in ids and not failures[0].name)
    is_quoted = has_expected or any(shows_values(each) or not each.whole for each in mentions)
    is_told = complaints.complains_of_values(report.prose) or complaints.says_they_should_agree(report.prose)
    return "wrong-result" in ids or is_quoted or is_told


def _value_complaint(report: _Report, mentions: list[QuotedValue], prints: int) -> dict[str, object]:
    words = "\n".join([report.prose, *report.comments]).lower()
    # A NaN in the output is the complaint, unless the script put one in.
    seen = (each for each in mentions if each.role in ("actual", "shown") and (each.whole or len(mentions) == 1))
    shows_nan = any("nan" in each.text for each in seen)
    return {
        "wrong_values": True,
        "mentions": tuple(mentions),
        "prints": prints if any(mention.place is not None for mention in mentions) else 0,
        "quality": complaints.wished_quality(words, shows_nan=shows_nan and "nan" not in (report.repro.code or "")),
        "should_agree": complaints.says_they_should_agree(words),
        "differs_from": complaints.other_way(report.lowered),
    }


def _draws_unseeded(code: str) -> bool:
    return ".rand" in code and "seed" not in code and bool(_unseeded().search(code))


def _is_other_code(report: _Report) -> bool:
    """Whether the failure may belong to other code: a line that is commented out, or a larger program."""
    if complaints.says_script_passes("\n".join([report.prose, *report.comments]).lower()):
        return True
    code = report.repro.code or ""
    lines = (line.lstrip() for line in code.split("\n"))
    if any(line.startswith("#") and "(" in line and "#" in line.lstrip("#") and "Error" in line for line in lines):
        return True
    frame = _top_frame().search(report.document.text) if "in <module>" in report.document.text else None
    calls = _call().findall(frame[1]) if frame else []
    return bool(calls) and not any(name in code for name in calls)
