"""Sorts the failures that a report shows or tells of into those suffered and those wished for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from classifiers.facts import Signature
from classifiers.failures.failure import Failure
from classifiers.failures.logs import find_failures
from classifiers.symptom import described_errors
from classifiers.symptom.passages import Passage, is_about_the_system
from classifiers.symptom.wording import RoleReader


@dataclass
class Errors:
    suffered: list[Failure] = field(default_factory=list)
    wished: list[Failure] = field(default_factory=list)


def find_errors(found: Sequence[Passage], said: Sequence[str], roles: RoleReader) -> Errors:
    """A program's own words outrank the reporter's quotation, and that outranks a bare name."""
    errors = Errors()
    for passage in found:
        if is_about_the_system(passage.block) and "Exception ignored" in passage.block.text:
            continue  # Printed on the way by the command that lists the versions.
        failures = find_failures(passage.block.text) if passage.block.kind == "output" else []
        if passage.role == "expected" and any(each.function for each in failures):
            continue  # Nobody writes out the frames of a wish: this may be the real error, under the wrong heading.
        is_wished = passage.role == "expected" or passage.is_another_librarys
        is_wished &= not any(each.kind == "signal" for each in failures)
        (errors.wished if is_wished else errors.suffered).extend(reversed(failures))
    quoted = [pair for sentence in said for pair in described_errors.told_errors(sentence, roles)]
    errors.wished += [failure for is_wished, failure in quoted if is_wished]
    named = [failure for is_wished, failure in quoted if not is_wished]
    errors.suffered += [failure for failure in named if failure.message and (failure.name or not errors.suffered)]
    if not errors.suffered:
        wished = {failure.name for failure in errors.wished}
        errors.suffered = [failure for failure in named if failure.name not in wished]
    return errors


def with_deaths(errors: list[Failure], lowered: Sequence[str], signatures: Sequence[Signature]) -> list[Failure]:
    """Adds signals and hangs that are told in words. Where a log shows an exception, "crash" means that."""
    deaths = [failure for sentence in lowered for failure in described_errors.told_deaths(sentence)]
    if not deaths and any(each.id == "segfault" and each.strength != "mentioned" for each in signatures):
        deaths = [Failure(kind="signal")]
    has_signal = any(failure.kind == "signal" for failure in errors)
    if any(failure.name for failure in errors):
        deaths = [each for each in deaths if each.name not in ("", "SIGABRT") and not has_signal]
    elif named := [each for each in deaths if each.name]:
        deaths = named + [each for each in deaths if each.kind == "hang"]
    elif any(each.kind == "signal" for each in deaths):
        deaths = [each for each in deaths if each.kind != "crash"]
    return list(dict.fromkeys(errors + deaths))


def wished_error(errors: Errors, prose: str, *, is_settled: bool) -> str | None:
    """`is_settled` means that the report is plainly about something else than a missing error."""
    if not described_errors.wishes_for_an_error(prose) and (is_settled or not _implies_a_wish(errors, prose)):
        return None
    names = {failure.name for failure in errors.wished}
    is_an_example = any(words in prose for words in ("for example", "e.g.", "such as", "or similar", " like "))
    return names.pop() if len(names) == 1 and not is_an_example else ""


def _implies_a_wish(errors: Errors, prose: str) -> bool:
    return described_errors.misses_an_error(prose) or (
        bool(errors.wished) and described_errors.says_it_went_through(prose)
    )
