"""Reads failures that are told in plain words."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from classifiers.failures.failure import Failure
from classifiers.failures.logs import MESSAGE_LENGTH, find_warnings, is_exception_name, last_words
from classifiers.prose.negation import is_denied, is_forbidden
from classifiers.prose.sentences import clauses
from classifiers.symptom.wording import RoleReader
from classifiers.text.lazy_regex import Pattern

_PROCESS = r"(?:interpreter|process|kernel|python|session|runtime|program|script|notebook|repl|worker)"
_SIGNAL_NUMBERS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_SIGNAL_WORDS = {"seg": "SIGSEGV", "sig": "", "bus": "SIGBUS", "ill": "SIGILL", "abo": "SIGABRT"}

_death_clue = Pattern(
    r"seg|sig[sabifn]|bus e|illegal|abort|exit|return code|die[sd]|crash|quit|termin|kill|down|dump|dead|restart|gone"
    r"|vanish|disappear|h[au]ng|freez|e loop|s loop|stuck|never|finish|complete|forever|indefinite|sits"
    r"|interrupt|ctrl|still"
)
_named_signal = Pattern(
    r"\b(?:seg(?:mentation)?[ -]?fault|sig(?:segv|abrt|bus|ill|fpe)\b|bus error|illegal instruction|abort(?:s|ed"
    r"|ing)?\b)"
)
_numbered_signal = Pattern(
    r"\b(?:(?:exit|return)(?:s|ed)?(?: with)?(?: exit)?(?: code| status)?\W{1,3}(13[2-9]|-\d{1,2})|signal (\d{1,2}))\b"
)
_death = Pattern(
    rf"\b{_PROCESS}(?: \w{{1,12}}){{0,2}} (?:(?:to have )?die[sd]|is killed by|crash(?:e[sd])?|exits|quits"
    rf"|terminates|restarts|disappears"
    rf"|vanishes|goes down|is (?:gone|dead))\b"
    rf"|\b(?:kill(?:s|ed|ing)?|crash(?:es|ed|ing)?|terminat(?:es|ing)|(?:takes?|brings?|took|taking) down) "
    rf"(?:\w{{1,12}} ){{0,3}}{_PROCESS}\b"
    rf"|\b(?:takes?|brings?|took|taking) (?:\w{{1,12}} ){{0,3}}{_PROCESS} down|\bcore[ -]dump|\bdumps core|\b"
    rf"(?:hard|native|fatal) crash"
    rf"|\b(?:dead kernel|{_PROCESS} crash)|\b(?:crash\w{{0,3}}|dies|exits)\b[^.]{{0,40}}\b(?:no|without"
    rf"(?: an?y?)?) (?:python )?(?:traceback|exception|error|message)"
)
_script_ends = Pattern(
    r"\b(?:script|program)(?: \w{1,12}){0,2} (?:crash|exits|dies|terminates)"
    r"|crash\w{0,3} (?:\w{1,12} ){1,2}(?:script|program)"
)
_crash = Pattern(r"\bcrash(?:e[sd]|ing)?\b")
_hang = Pattern(
    r"\b(?:hangs?|hanging|hung|deadlock\w{0,3}|freez(?:es|ing)|(?:infinite|endless) loop|(?:gets?|is|got) stuck"
    r"|(?:never|(?:does|did) ?n[o']t(?: ever)?) (?:finish|terminate|complete)\w{0,2}|never (?:returns|ends"
    r"|comes back)(?=[.,;:]|$| (?:when|for|with|on|if|and|under)\b)"
    r"|(?:runs?|spins?|loops?|blocks?|waits?|sits?)(?: there)? (?:forever|indefinitely)"
    r"|sits there|(?:until i|ha(?:d|ve) to) (?:kill|interrupt|(?:press |hit )?ctrl)|still (?:running"
    r"|compiling) after)\b"
)
_raising = Pattern(
    r"\b(?:raises|throws|errors out|blows up|(?:g[eo]ts?|gives?|getting|fails with|hits?) (?:an?|this"
    r"|the following) (?:\w{1,12} )?(?:error|exception))\b"
)
_quoted_message = Pattern(
    r"(?i)\b(?:fails?|failing|errors?|raises|throws|dies|crashes|complains|exception|message|says"
    r"|get)\b[\w ]{0,24}[:,]? ?[`\"]([^`\"]{15,300})[`\"]"
)
_exception = Pattern(
    r"([`\"']?)(?:\b\w{1,40}\.){0,6}\b(\w{1,60}(?:Error|Exception))\b(?:(?:: |\(['\"])([^\n]{1,500})"
    r"|`?[ ,:(]{1,3}(?:saying|that says|with the message|complaining)?:? ?[`\"]([^`\"]{8,300})[`\"])?"
)
_ends_in_no = Pattern(r"\bno (?:such )?`?\w{0,40} ?$")
_wish_to_raise = Pattern(
    r"\b(?:should|must|ought to|supposed to|expected to|expect(?:ed)? (?:\w{1,20} ){1,3}to|would be (?:better"
    r"|nice|good) to)"
    r"(?: (?:either|just|probably|really|instead|rather|simply|at least|always|also|have)){0,2} (?:raise|throw"
    r"|error|be rejected|reject|complain|refuse|be refused"
    r"|fail (?:with|loudly|early)|(?:be|give|get|produce) an? (?:\w{1,12} ){0,2}`?\w{0,40}(?:error|exception))"
    r"|\bexpect(?:ed|ing|s)?:? (?:to (?:get|see) )?an? (?:\w{1,12} ){0,2}`?\w{0,40}(?:error|exception)\b|\b"
    r"(?:instead of|rather than) (?:raising|throwing|erroring|an error)"
    r"|(?:error|exception)`? (?:should|must) be (?:raised|thrown)"
)
_would_be_welcome = Pattern(
    r"[^.;]{0,60}?\b(?:would (?:be|have been) (?:\w{1,12} ){0,2}(?:better|safer|nicer?|right|fine|good|clearer"
    r"|appropriate"
    r"|more \w{1,12}|preferable)|would (?:help|make (?:more )?sense)|is what i(?:'d| would)? (?:expect|want))"
)
_should_be_raised = Pattern(r"`? (?:should|must) be (?:raised|thrown)")
_lenient = Pattern(
    r"^(?!.{0,300}(?:\b(?:but|then|only|rejects|raises|no longer a\w{1,6}|not a\w{1,6})\b|crash|fails? (?:with"
    r"|when|on|for)))"
    r".{0,300}?(?:\ballows\b|\baccepts\b|(?:does ?n[o']t|fails to|no longer) (?:raise|throw|reject))"
)
_fails_to_raise = Pattern(
    r"(?:(?:does|did) ?n[o']t|fails to|no longer) (?:raise|throw|error|reject)|silently accept|without complain"
    r"|^(?:no|missing) `?\w{0,30}(?:error|exception)`? (?:for|when|on|from|with)\b"
)


def told_deaths(sentence: str) -> Iterator[Failure]:
    """Signals and hangs. The sentence is in lower case."""
    if not _death_clue().search(sentence):
        return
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
    return bool(_script_ends().search(sentence)) and not re.search(r"\b(?:no|without)\b", sentence)


def told_errors(sentence: str, roles: RoleReader) -> Iterator[tuple[bool, Failure]]:
    """The exceptions that a sentence or a comment names, each with whether it is wished for and not suffered."""
    lowered, is_named = sentence.lower(), False
    for found in _exception().finditer(sentence) if "Error" in sentence or "Exception" in sentence else ():
        before = lowered[max(0, found.start() - 120) : found.start()]
        if not is_exception_name(found[2]) or is_denied(before):
            continue
        is_named = True
        clause = clauses(before)[-1]
        wish = _wish_to_raise().search(clause + found[0].lower()[:70]) or roles.names_another_library(clause)
        is_welcome = any(wording().match(lowered, found.end()) for wording in (_should_be_raised, _would_be_welcome))
        is_wished = bool(wish or is_welcome) and not is_forbidden(clause)
        yield is_wished, Failure(kind="exception", name=found[2], message=_message(found))
    if not is_named and ("`" in sentence or '"' in sentence):
        yield from ((False, failure) for failure in _bare_message(sentence, roles))


def _bare_message(sentence: str, roles: RoleReader) -> list[Failure]:
    """As in `it fails with "the rule is missing"`."""
    quoted = _quoted_message().search(sentence)
    if not quoted or roles.names_another_library(sentence[: quoted.start(1)].lower()):
        return []
    text = quoted[1]
    if words := last_words(text):
        return [Failure(kind="signal", name="SIGABRT", message=words)]
    is_a_message = len(re.findall(r"\b[a-z]{2,20} ", text)) >= 3 and not any(told_deaths(text.lower()))
    return find_warnings(text) or ([Failure(kind="exception", message=text)] if is_a_message else [])


def _message(found: re.Match[str]) -> str:
    text = found[3] or found[4] or ""
    if found[3] and (quote := found[1]):
        text = text.partition(quote)[0] if quote != "'" else text.rpartition(quote)[0]
    return text.strip(" `")[:MESSAGE_LENGTH]


def says_it_raises(sentences: Iterable[str], roles: RoleReader) -> bool:
    found = ((sentence, _affirmed(_raising, sentence)) for sentence in sentences)
    return any(match and roles.role(sentence[: match.start()]) in (None, "actual") for sentence, match in found)


def wishes_for_an_error(prose: str) -> bool:
    if not any(
        clue in prose for clue in ("rais", "throw", "error", "exception", "reject", "fail", "complain", "refuse")
    ):
        return False
    named = (found.end() for found in islice(re.finditer("error|exception", prose), 20))
    wishes = (
        found for found in _wish_to_raise().finditer(prose) if not _ends_in_no().search(prose[: found.start()][-60:])
    )
    return any(wishes) or any(_would_be_welcome().match(prose, end) for end in named)


def is_too_lenient(title: str) -> bool:
    """The complaint is that something is allowed, so an error in the report may be the wanted one."""
    return bool(_lenient().search(title))


def says_it_went_through(prose: str) -> bool:
    return bool(
        re.search(
            r"silent|accept|allow|no (?:error|exception)|without (?:an? |any )?(?:error|compl)|returns|should", prose
        )
    )


def misses_an_error(prose: str) -> bool:
    return bool(_fails_to_raise().search(prose))


def _affirmed(pattern: Pattern, sentence: str) -> re.Match[str] | None:
    return next((found for found in pattern().finditer(sentence) if not is_denied(sentence[: found.start()])), None)
