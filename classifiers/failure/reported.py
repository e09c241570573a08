"""Reads what the reporter says went wrong, and what should have happened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from classifiers.facts import Repro, Signature
from classifiers.failure import told
from classifiers.failure.logs import find_failures, find_warnings
from classifiers.failure.phrases import read_phrases
from classifiers.failure.quoted import Passage, from_blocks, from_comments, from_prose, passages, shows_values
from classifiers.failure.symptom import Failure, Mention, Symptom
from classifiers.failure.wording import Voice, sentences
from classifiers.text.blocks import Document

# A symptom travels in every job, and a report says what matters early.
_MOST_FAILURES, _MOST_MENTIONS, _MOST_SENTENCES, _MOST_BLOCKS = 8, 40, 120, 60
_DEATH_CLUES = ("seg", "sig", "bus e", "illegal", "abort", "exit", "return", "die", "crash", "quit", "termin", "kill")
_DEATH_CLUES += ("down", "dump", "dead", "restart", "gone", "vanish", "disappear", "hang", "hung", "freez", "loop")
_DEATH_CLUES += ("stuck", "never", "finish", "complete", "forever", "indefinite")


@dataclass
class _Errors:
    suffered: list[Failure] = field(default_factory=list)
    wished: list[Failure] = field(default_factory=list)


def read_symptom(document: Document, repro: Repro, signatures: Sequence[Signature]) -> Symptom:
    """A symptom serves to judge runs, so a report with nothing to run has none."""
    if not repro.can_run:
        return Symptom()
    code, voice, blocks = repro.code or "", Voice(repro.modules), document.blocks[:_MOST_BLOCKS]
    said = [
        document.title,
        *islice((each for b in blocks if b.kind == "prose" for each in sentences(b.text)), _MOST_SENTENCES),
    ]
    lowered = [sentence.lower() for sentence in said]
    prose = "\n".join(lowered)
    found = list(passages(blocks, voice))
    errors = _errors(found, said, code, voice)
    failures = _with_deaths(errors.suffered, lowered, signatures)

    mentions, prints = from_comments(code, voice)
    mentions += [*from_blocks(found, repro, voice), *from_prose(blocks, voice)]
    mentions = _without_repeats(mentions + _from_title(document.title, mentions, voice))
    is_quoting = any(map(shows_values, mentions))
    has_expected = any(mention.role in ("expected", "reference") for mention in mentions)
    if (
        not failures
        and not has_expected
        and told.says_it_raises(lowered, voice)
        and not told.wishes_for_an_error(prose)
    ):
        failures = [Failure(kind="exception")]

    if not failures and not has_expected and "warn" in document.title.lower():
        failures = find_warnings(document.text)

    ids = {signature.id for signature in signatures if signature.strength != "mentioned"}
    if failures:
        wrong_values = "wrong-result" in ids and has_expected and not any(failure.message for failure in failures)
    else:
        is_told = "wrong-result" in ids or has_expected or is_quoting or told.complains_of_values(prose)
        wrong_values = (is_told or told.says_they_should_agree(prose)) and "performance-regression" not in ids
    return Symptom(
        failure=failures[0] if failures else None,
        other_failures=tuple(failures[1:_MOST_FAILURES]),
        wrong_values=wrong_values,
        mentions=tuple(mentions if wrong_values else [each for each in mentions if _is_promised(each)]),
        prints=prints if any(mention.place is not None for mention in mentions) else 0,
        quality=told.wished_quality(prose + "\n" + _comments(code).lower()) if wrong_values else None,
        should_agree=wrong_values and told.says_they_should_agree(prose),
        differs_from=told.other_way(lowered) if wrong_values else None,
        should_raise=_should_raise(errors, prose, is_settled=bool(failures) or has_expected),
        intermittent=told.is_intermittent(prose),
        script_in_doubt=any("indentation" in repair for repair in repro.repairs),
    )


def _errors(found: Sequence[Passage], said: Sequence[str], code: str, voice: Voice) -> _Errors:
    """A program's own words outrank the reporter's, and those outrank a bare name."""
    errors = _Errors()
    for passage in found:
        if passage.block.kind == "output":
            failures = find_failures(passage.block.text)
            is_wished = passage.role == "expected" or passage.is_another_librarys
            is_wished &= not any(each.kind == "signal" for each in failures)
            if passage.role == "expected" and any(each.function for each in failures):
                continue  # Nobody writes out the frames of a wish: this may be the real error, under the wrong heading.
            (errors.wished if is_wished else errors.suffered).extend(reversed(failures))
    remarks = [line for line in _comments(code).split("\n") if "Error" in line or "Exception" in line]
    quoted = [pair for sentence in (*said, *remarks[:20]) for pair in told.told_errors(sentence, voice)]
    errors.wished += [failure for is_wished, failure in quoted if is_wished]
    named = [failure for is_wished, failure in quoted if not is_wished]
    errors.suffered += [failure for failure in named if failure.message and (failure.name or not errors.suffered)]
    if not errors.suffered:
        wished = {failure.name for failure in errors.wished}
        errors.suffered = [failure for failure in named if failure.name not in wished]
    return errors


def _with_deaths(errors: list[Failure], lowered: Sequence[str], signatures: Sequence[Signature]) -> list[Failure]:
    """Adds signals and hangs that are told in words. Where a log shows an exception, "crash" means that."""
    likely = (sentence for sentence in lowered if any(clue in sentence for clue in _DEATH_CLUES))
    deaths = [failure for sentence in likely for failure in told.told_deaths(sentence)]
    if not deaths and any(each.id == "segfault" and each.strength != "mentioned" for each in signatures):
        deaths = [Failure(kind="signal", name="SIGSEGV")]
    has_signal = any(failure.kind == "signal" for failure in errors)
    if errors:
        deaths = [each for each in deaths if each.name not in ("", "SIGABRT") and not has_signal]
    elif named := [each for each in deaths if each.name]:
        deaths = named + [each for each in deaths if each.kind == "hang"]
    elif any(each.kind == "signal" for each in deaths):
        deaths = [each for each in deaths if each.kind != "crash"]
    return list(dict.fromkeys(errors + deaths))


def _comments(code: str) -> str:
    return "\n".join(_comment_lines(code)) if "#" in code else ""


def _comment_lines(code: str) -> Iterator[str]:
    return (line.partition("#")[2].strip()[:600] for line in code.split("\n") if "#" in line)


def _from_title(title: str, mentions: Sequence[Mention], voice: Voice) -> list[Mention]:
    """A title speaks loosely, so it counts only where the body is silent on what is right."""
    if any(mention.role in ("expected", "reference") for mention in mentions):
        return []
    found = read_phrases(title[:300], voice)
    return found if any(mention.role != "actual" for mention in found) else []


def _without_repeats(mentions: Sequence[Mention]) -> list[Mention]:
    return list(dict.fromkeys(mentions))[:_MOST_MENTIONS]


def _is_promised(mention: Mention) -> bool:
    """Output that the script should give once it no longer fails."""
    return mention.role == "expected"


def _should_raise(errors: _Errors, prose: str, *, is_settled: bool) -> str | None:
    """`is_settled` means that the report is plainly about something else than a missing error."""
    if not told.wishes_for_an_error(prose) and (is_settled or not (errors.wished or told.misses_an_error(prose))):
        return None
    names = {failure.name for failure in errors.wished}
    is_an_example = any(words in prose for words in ("for example", "e.g.", "such as", "or similar", " like "))
    return names.pop() if len(names) == 1 and not is_an_example else ""
