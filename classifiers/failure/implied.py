"""Right values that a report implies without giving them as such. All are hints, which can only confirm a fix."""

import math
from collections.abc import Iterable, Iterator, Sequence

from classifiers.facts import Repro
from classifiers.failure.complaints import loses_a_nan
from classifiers.failure.literals import find_literals
from classifiers.failure.phrases import read_phrases
from classifiers.failure.quoted import prose_sentences
from classifiers.failure.symptom import Mention
from classifiers.failure.wording import Voice
from classifiers.text.blocks import Document
from classifiers.text.patterns import Pattern

_LENGTH, _MOST_HINTS = 4000, 8

_truth = Pattern(r"\b(?:True|False)\b")
_scalar = Pattern(r"-?(?:\d{1,40}\.?\d{0,40}(?:e[-+]?\d{1,3})?|inf)")
_wrong_sign = Pattern(
    r"(?i)\b(?:wrong|opposite|flipped|minus|flips the|loses the|drops the) sign|\bsign (?:flips|is (?:wrong"
    r"|flipped|lost))"
)
_formula = Pattern(
    r"(?<![\w./])(?P<minus>-)?(?:(?P<number>\d{1,4})(?=/\d)|pi\b|π|(?P<function>log|ln"
    r"|sqrt)[( ](?P<argument>[1-9]\d{0,3})\b\)?)"
    r"(?:/(?P<divisor>\d{1,4}))?(?![\w/]|\.\d)"
)
_input_back = Pattern(
    r"(?i)round[ -]?trip|\b(?:should|must|ought|expect\w{0,3})\b[^.]{0,60}"
    r"\b(?:unchanged|untouched|(?:the|my) (?:input|original)|no-op)"
)


def implied_values(mentions: Sequence[Mention], document: Document, repro: Repro, voice: Voice) -> list[Mention]:
    seen = [mention.text for mention in mentions if mention.role in ("actual", "shown")]
    if not seen:
        return []
    code, words = (repro.code or "")[:_LENGTH], f"{document.title}\n{document.text}"[:_LENGTH]
    texts = [*_opposites(seen, words), *_wished_in_passing([document.title[:300], *_comments(code)], voice)]
    texts += ["nan"] if loses_a_nan(words.lower()) else []
    if "[" in code and _input_back().search(words):
        texts += [text for _, _, text in find_literals(code) if text.startswith(("[", "array(["))]
    texts += _formulas(prose_sentences(document.blocks))
    return [Mention(role="hint", text=text) for text in texts[:_MOST_HINTS]]


def _formulas(said: Iterable[str]) -> Iterator[str]:
    """The value of a fraction, or of a closed form such as pi/2 or -log(2)."""
    for found in (found for sentence in said for found in _formula().finditer(sentence)):
        argument, divisor = float(found["argument"] or 0), float(found["divisor"] or 1)
        if found["function"] and argument:
            value = (math.sqrt if found["function"] == "sqrt" else math.log)(argument)
        else:
            value = float(found["number"]) if found["number"] else math.pi
        if divisor:
            yield f"{(-value if found['minus'] else value) / divisor:.7g}"


def _opposites(seen: Sequence[str], words: str) -> Iterator[str]:
    """A lone truth value can be wrong in only one way, and so can a sign."""
    truths = {truth for text in seen for truth in _truth().findall(text.replace("weak_type=True", ""))}
    if len(truths) == 1:
        yield "True" if "False" in truths else "False"
    if "sign" in words and _wrong_sign().search(words):
        scalars = (text for text in seen if _scalar().fullmatch(text))
        yield from (text[1:] if text[0] == "-" else f"-{text}" for text in scalars)


def _comments(code: str) -> list[str]:
    return [line.partition("#")[2][:300] for line in code.split("\n") if "#" in line][:20]


def _wished_in_passing(remarks: Sequence[str], voice: Voice) -> Iterator[str]:
    """The title and a comment far from any print may speak of other values than the printed ones."""
    found = (mention for remark in remarks for mention in read_phrases(remark, voice))
    return (mention.text for mention in found if mention.role in ("expected", "reference"))
