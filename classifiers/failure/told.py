"""Reads failures that are told in plain words, and the other things that a report says of its symptom."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from classifiers.failure.logs import MESSAGE_LENGTH, is_exception_name, last_words
from classifiers.failure.symptom import Failure, Quality
from classifiers.failure.wording import Voice
from classifiers.text.patterns import Pattern

_PROCESS = r"(?:interpreter|process|kernel|python|session|runtime|program|script|notebook|repl|worker)"
_SIGNAL_NUMBERS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_SIGNAL_WORDS = {"seg": "SIGSEGV", "sig": "", "bus": "SIGBUS", "ill": "SIGILL", "abo": "SIGABRT"}

_named_signal = Pattern(
    r"\b(?:seg(?:mentation)?[ -]?fault|sig(?:segv|abrt|bus|ill|fpe)\b|bus error|illegal instruction|abort(?:s|ed|ing)?\b)"
)
_numbered_signal = Pattern(
    r"\b(?:(?:exit|return)(?:s|ed)?(?: with)?(?: exit)?(?: code| status)?\W{1,3}(13[2-9]|-\d{1,2})|signal (\d{1,2}))\b"
)
_death = Pattern(
    rf"\b{_PROCESS}(?: \w{{1,12}}){{0,2}} (?:die[sd]|crash(?:e[sd])?|exits|quits|terminates|restarts|disappears|vanishes|goes down|is (?:gone|dead))\b"
    rf"|\b(?:kill(?:s|ed|ing)?|crash(?:es|ed|ing)?|terminat(?:es|ing)|(?:takes?|brings?|took|taking) down) (?:\w{{1,12}} ){{0,3}}{_PROCESS}\b"
    rf"|\b(?:takes?|brings?|took|taking) (?:\w{{1,12}} ){{0,3}}{_PROCESS} down|\bcore[ -]dump|\bdumps core|\b(?:hard|native|fatal) crash"
    rf"|\b(?:dead kernel|{_PROCESS} crash)|\b(?:crash\w{{0,3}}|dies|exits)\b[^.]{{0,40}}\b(?:no|without(?: an?y?)?) (?:python )?(?:traceback|exception|error|message)"
)
_crash = Pattern(r"\bcrash(?:e[sd]|ing)?\b")
_hang = Pattern(
    r"\b(?:hangs?|hanging|hung|deadlock\w{0,3}|freez(?:es|ing)|(?:infinite|endless) loop|(?:gets?|is|got) stuck"
    r"|(?:never|(?:does|did) ?n[o']t(?: ever)?) (?:finish|terminate|complete)\w{0,2}|never (?:returns|ends|comes back)(?=[.,;:]|$| (?:when|for|with|on|if|and|under)\b)"
    r"|(?:runs?|spins?|loops?|blocks?|waits?|sits?)(?: there)? (?:forever|indefinitely))\b"
)
_raising = Pattern(
    r"\b(?:raises|throws|errors out|blows up|(?:g[eo]ts?|gives?|getting|fails with|hits?) (?:an?|this|the following) (?:\w{1,12} )?(?:error|exception))\b"
)
_quoted_message = Pattern(
    r"(?i)\b(?:fails?|failing|errors?|raises|throws|dies|crashes|complains|exception|message|says|get)\b[\w ]{0,24}[:,]? ?[`\"]([^`\"]{15,300})[`\"]"
)
_exception = Pattern(
    r"([`\"']?)(?:\b\w{1,40}\.){0,6}\b(\w{1,60}(?:Error|Exception))\b(?:(?:: |\(['\"])([^\n]{1,500}))?"
)
_denied = Pattern(r"(?:\bno|\bnot|n't|\bwithout|\bnever|\bnor|\bavoids?|\bprevents?)(?: \w{1,12}){0,2} $")
_forbidden = Pattern(
    r"\b(?:should|must|ought|expect\w{0,3})\b.{0,40}(?:\bnot|n't|\bwithout|\bnever|\bno|\binstead of|\brather than)\b[^,;]{0,40}$|shouldn't[^,;]{0,40}$"
)
_wish_to_raise = Pattern(
    r"\b(?:should|must|ought to|supposed to|expected to|expect(?:ed)? (?:\w{1,20} ){1,3}to|would be (?:better|nice|good) to)"
    r"(?: (?:either|just|probably|really|instead|rather|simply|at least|always|also|have)){0,2} (?:raise|throw|error|be rejected|reject"
    r"|fail (?:with|loudly|early)|(?:be|give|get|produce) an? (?:\w{1,12} ){0,2}`?\w{0,40}(?:error|exception))"
    r"|\bexpect(?:ed|ing|s)?:? (?:to (?:get|see) )?an? (?:\w{1,12} ){0,2}`?\w{0,40}(?:error|exception)\b|\b(?:instead of|rather than) (?:raising|throwing|erroring|an error)"
    r"|(?:error|exception)`? (?:should|must) be (?:raised|thrown)"
)
_fails_to_raise = Pattern(r"(?:(?:does|did) ?n[o']t|fails to|no longer) (?:raise|throw|error|reject)|silently accept")
_complaint = Pattern(
    r"\b(?:wrong\w{0,2}|incorrect\w{0,2}|inaccura\w{2}|imprecise|mismatch\w{0,3}|inconsisten\w{1,3}|disagree\w{0,4}|differ(?:s|ent|ently)?"
    r"|discrepanc\w{1,3}|garbage|nans?|miscompil\w{1,5}|(?:not|n't|no longer) (?:match|agree|equal|the same)|loses|off by|unexpected (?:result|value|output)s?)\b"
)
_agreement = Pattern(
    r"\b(?:should|must|ought to|expect\w{0,3}|supposed to)\b[^.]{0,50}\b(?:match|agree|be (?:the )?(?:same|equal|identical|equivalent)|the same\b|identical)"
    r"|\b(?:two|both|these|they)\b(?: \w{1,12}){0,3} (?:differ|disagree|(?:do ?n[o']t|no longer) (?:match|agree)|are (?:different|not equal))"
)
_difference = Pattern(
    r"\b(?:differ\w{0,5}|mismatch\w{0,2}|inconsisten\w{1,3}|disagree\w{0,4}|only|fine|correct\w{0,2}|right|vs|without|changes?|match)\b"
)
_quality = Pattern(
    r"\b(?:should|must|ought to|expect\w{0,3}|supposed to)\b(?P<gap>[^.,;]{0,40}?)\b(?P<word>finite|positive|non-?negative|non-?zero|negative|zero|nans?|infs?)\b"
)
_not_finite = Pattern(
    r"\b(?:returns?|returned|gives?|produc\w{1,3}|yields?|g[eo]ts?|getting|becomes?|outputs?|prints?|is|are|to|as) (?:an? |all )?`?-?(?:nan|inf)s?\b"
    r"|^`?nans?`? (?:in|from|gradients?|when|for|with|values?|results?|outputs?)\b|\bnan`? (?:gradients?|results?|outputs?)\b"
)
_intermittent = Pattern(
    r"\b(?:intermittent\w{0,2}|sporadic\w{0,4}|flak(?:y|ily)|occasional\w{0,2}|sometimes|non-?deterministic\w{0,4}|race condition|at random"
    r"|randomly (?:crash|fail|hang|seg)\w{0,6}|every (?:few|other) runs?|(?:\d{1,3}|one|once) (?:\w{3,5} )?(?:in|out of) (?:every )?(?:\d{1,3}|two|three|five|ten) (?:runs|times|tries)"
    r"|(?:% of|half) (?:the|of the) (?:time|runs)|not (?:on )?every (?:run|time)|now and then)\b"
)


def told_deaths(sentence: str) -> Iterator[Failure]:
    """Signals and hangs. The sentence is in lower case."""
    if named := _affirmed(_named_signal, sentence):
        name = _SIGNAL_WORDS[named[0][:3]] or named[0].upper()
        yield Failure(kind="signal", name=name)
    elif numbered := _affirmed(_numbered_signal, sentence):
        if name := _SIGNAL_NUMBERS.get(abs(int(numbered[1] or numbered[2])) % 128, ""):
            yield Failure(kind="signal", name=name)
    elif _affirmed(_death, sentence):
        yield Failure(kind="crash" if _says_only_crash(sentence) else "signal")
    elif _affirmed(_crash, sentence):
        yield Failure(kind="crash")
    if _affirmed(_hang, sentence):
        yield Failure(kind="hang")


def _says_only_crash(sentence: str) -> bool:
    """An exception ends a script too, so "my script crashes" says no more than "crash"."""
    return bool(
        re.search(
            r"\b(?:script|program)(?: \w{1,12}){0,2} (?:crash|exits|dies|terminates)|crash\w{0,3} (?:\w{1,12} ){1,2}(?:script|program)",
            sentence,
        )
    ) and not re.search(r"\b(?:no|without)\b", sentence)


def told_errors(sentence: str, voice: Voice) -> Iterator[tuple[bool, Failure]]:
    """The exceptions that a sentence or a comment names, each with whether it is wished for and not suffered."""
    lowered, is_named = sentence.lower(), False
    for found in _exception().finditer(sentence) if "Error" in sentence or "Exception" in sentence else ():
        before = lowered[max(0, found.start() - 120) : found.start()]
        if not is_exception_name(found[2]) or (_denied().search(before) and not _forbidden().search(before)):
            continue
        is_named = True
        clause = re.split(r"\b(?:but|whereas|while)\b|;", before)[-1]
        wish = _wish_to_raise().search(clause + found[0].lower()[:70]) or voice.names_another_library(clause)
        is_wished = bool(wish) and not _forbidden().search(clause)
        yield is_wished, Failure(kind="exception", name=found[2], message=_message(found))
    if not is_named and (quoted := _quoted_message().search(sentence) if "`" in sentence or '"' in sentence else None):
        if words := last_words(quoted[1]):
            yield False, Failure(kind="signal", name="SIGABRT", message=words)
        elif len(re.findall(r"\b[a-z]{2,20} ", quoted[1])) >= 3 and not voice.names_another_library(
            lowered[: quoted.start(1)]
        ):
            yield False, Failure(kind="exception", message=quoted[1])


def _message(found: re.Match[str]) -> str:
    text = found[3] or ""
    if quote := found[1]:
        text = text.partition(quote)[0] if quote != "'" else text.rpartition(quote)[0]
    return text.strip(" `")[:MESSAGE_LENGTH]


def says_it_raises(sentences: Iterable[str], voice: Voice) -> bool:
    found = ((sentence, _affirmed(_raising, sentence)) for sentence in sentences)
    return any(match and voice.role(sentence[: match.start()]) in (None, "actual") for sentence, match in found)


def wishes_for_an_error(prose: str) -> bool:
    return bool(_wish_to_raise().search(prose))


def misses_an_error(prose: str) -> bool:
    return bool(_fails_to_raise().search(prose))


def complains_of_values(prose: str) -> bool:
    return bool(_complaint().search(prose))


def says_they_should_agree(prose: str) -> bool:
    return bool(_agreement().search(prose))


def is_intermittent(prose: str) -> bool:
    return bool(_intermittent().search(prose))


def wished_quality(prose: str) -> Quality | None:
    """As in "should be finite", "should never be negative", or a complaint of NaN."""
    opposites: dict[str, Quality] = {"neg": "non-negative", "zer": "non-zero", "nan": "finite", "inf": "finite"}
    direct: dict[str, Quality] = {
        "finite": "finite",
        "positive": "positive",
        "nonnegative": "non-negative",
        "nonzero": "non-zero",
    }
    for found in _quality().finditer(prose):
        word, is_denied = found["word"].replace("-", ""), re.search(r"\b(?:not|never|no)\b|n't", found["gap"])
        if is_denied and word[:3] in opposites:
            return opposites[word[:3]]
        if not is_denied:
            return direct.get(word)
    return "finite" if _not_finite().search(prose) else None


def other_way(sentences: Iterable[str]) -> Literal["eager", "cpu"] | None:
    """The way of running that the report contrasts with the failing one."""
    for sentence in sentences:
        if _difference().search(sentence):
            if "cpu" in sentence and re.search(r"gpu|cuda", sentence):
                return "cpu"
            if re.search(r"\b(?:jit|jitted|jitting|eager|eagerly|disable_jit)\b", sentence):
                return "eager"
    return None


def _affirmed(pattern: Pattern, sentence: str) -> re.Match[str] | None:
    """Not "it does not crash". But "it should not crash" says that it does."""
    for found in pattern().finditer(sentence):
        before = sentence[max(0, found.start() - 60) : found.start()]
        if not _denied().search(before) or _forbidden().search(before):
            return found
    return None
