"""What surrounds a piece of code in the issue, and so how likely it is to be the script that fails."""

from collections.abc import Sequence
from dataclasses import dataclass

from classifiers.prose.outcome import Outcome, outcome_of
from classifiers.prose.sentences import first_sentence, last_sentence
from classifiers.repro import cues
from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern

_REACH = 6
_ERROR = Pattern(
    r"Traceback \(most|(?:Error|Exception)(?::|\s*+$)|Segmentation fault|Aborted|core dumped|Check failed|Fatal|SIGSEGV"
)


@dataclass(frozen=True, slots=True)
class Context:
    post: int = 0
    heading: str = ""
    outcome: Outcome | None = None
    """What the reporter says that it does."""
    error: str = ""
    """The failure that is pasted next, before any other code."""
    error_is_adjacent: bool = False
    has_output: bool = False
    is_offered: bool = False
    """Introduced as the way to reproduce the failure."""
    is_revision: bool = False
    is_aside: bool = False
    is_expectation: bool = False
    is_about_system: bool = False


def shows_error(text: str) -> bool:
    return bool(_ERROR().search(text[:3000]) or _ERROR().search(text[-1000:]))


def read_context(blocks: Sequence[Block], start: int, end: int, lead_in: str | None = None) -> Context:
    """The context of `blocks[start:end]`."""
    first = blocks[start]
    heading = first.heading.lower()
    if lead_in is None:
        above = blocks[start - 1] if start else None
        lead_in = last_sentence(above.text) if above and above.kind == "prose" and above.post == first.post else ""
    following = _until_next_code(blocks[end : end + _REACH], first.post)
    error = next((block for block in following if block.kind == "output" and shows_error(block.text)), None)
    leads_to_code = len(following) == 1 and end + 1 < len(blocks) and blocks[end + 1].kind == "code"
    return Context(
        post=first.post,
        heading=heading,
        outcome=_said_outcome(first, lead_in, following[:1], leads_to_code),
        error=error.text if error else "",
        error_is_adjacent=error is not None and error.heading == first.heading,
        has_output=any(block.kind == "output" and block.heading == first.heading for block in following[:2]),
        is_offered=cues.offers_repro(heading) or cues.offers_repro(lead_in),
        is_revision=first.post > 0 and cues.offers_revision(lead_in),
        is_aside=cues.is_aside(heading, lead_in),
        is_expectation=cues.is_expectation(heading) and not cues.offers_repro(lead_in),
        is_about_system=cues.is_about_system(heading) and not cues.offers_repro(lead_in),
    )


def _until_next_code(blocks: Sequence[Block], post: int) -> Sequence[Block]:
    end = next((i for i, block in enumerate(blocks) if block.kind == "code" or block.post != post), len(blocks))
    return blocks[:end]


def _said_outcome(code: Block, lead_in: str, after: Sequence[Block], leads_to_code: bool) -> Outcome | None:
    opening = code.text[:120].partition("\n")[0].lower()
    works_elsewhere = cues.blames_setting(lead_in) and outcome_of(lead_in) == "works"
    said = ["" if works_elsewhere else lead_in, opening if opening.startswith("#") else ""]
    if after and after[0].kind == "prose" and not after[0].is_heading:
        sentence = first_sentence(after[0].text)
        if not (leads_to_code and sentence == last_sentence(after[0].text)):
            # "It works if I ..." is about something else, so only a plain continuation can say that the code works.
            outcome = outcome_of(sentence)
            said.append(sentence if outcome == "fails" or sentence.startswith(("works", "runs", "which")) else "")
        elif sentence.startswith(("works", "is fine", "runs")):
            said.append("works")
    outcomes = (outcome_of(words) for words in said if words)
    return next(filter(None, outcomes), None) or cues.outcome_in_comments(code.text)
