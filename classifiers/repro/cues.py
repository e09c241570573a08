"""What the words around a piece of code say that it is for."""

from functools import lru_cache

from classifiers.prose.outcome import Outcome
from classifiers.text.lazy_regex import Pattern

_REACH = 300
_VERDICT_COMMENT = Pattern(
    r"(?im)#[ <=>-]{0,8}+(?:this )?(?:(?P<fails>fails|crash|raises|segfault|hangs|wrong|bug|boom|[\w.]{1,60}error\b)"
    r"|(?P<works>works|ok|fine|correct|passes)(?: fine)?\W{0,3}$)"
)
_SETTING = Pattern(r"\d\.\d{1,3}\.\d|\b(?:[cgt]pus?|versions?|releases?)\b")
_REMEDY = Pattern(
    r"\bwork(?:ed|ing)?[- ]?around|\b(?:the|a|my|possible|potential|suggested|proposed|simple) (?:fix|solution)\b"
    r"|\b(?:fixed|solved|resolved|avoided) (?:it |this )?(?:by|with)\b"
    r"|\bi (?:propose|suggest)\b|would be (?:nice|great)"
)
_REPRO = Pattern(
    r"\brepro|\bm[wr]e\b|\bmc?ve\b|\bminimal|\bminified|\bstandalone|self-contained|\bpoc\b|test ?case|复现"
)
_REVISION = Pattern(r"\b(?:simpler|smaller|shorter|simplified|reduced|corrected|updated|minimal|sorry)\b")
_ASIDE_HEADING = Pattern(
    r"work-?around|\bfix\b|solution|propos|pitch|alternatives|suggest|root cause|^\W{0,4}(?:location|analysis|cause)\b"
)
_EXPECTATION_HEADING = Pattern(r"^\W{0,4}(?:describe the )?expected\b(?! vs| and)")
_SYSTEM_HEADING = Pattern(r"^\W{0,4}(?:\w{1,12} ){0,3}(?:system|environment|versions?|runtime information)\b(?! ?\d)")
_IMPORT_FAILURE = Pattern(
    r"ImportError|DLL load failed|\b(?:[Ii]mporting|(?:on|at|during|cannot|can't|unable to|fails? to) import)\b"
    r"|`import [\w. ]{1,60}+` (?:\w{2,12}ly )?(?:results|gives|causes|raises|throws|fails|crashes|segfaults|hangs)"
)
_WISH = Pattern(
    r"(?i)^[^\n]{0,40}?feature request\b"
    r"|would be (?:\w{4,8} )?(?:nice|great|useful|helpful|good) to (?:add|have|support)"
)


def blames_setting(sentence: str) -> bool:
    """Whether it is about a release or a device, so that the same code may behave otherwise on another."""
    return bool(_SETTING().search(sentence))


def outcome_in_comments(code: str) -> Outcome | None:
    """From comments that are nothing but a verdict, such as `# fails` or `# -> TypeError`."""
    verdicts = {match.lastgroup for match in _VERDICT_COMMENT().finditer(code)} if "#" in code else set()
    return "fails" if "fails" in verdicts else "works" if verdicts else None


def blames_import(issue_text: str) -> bool:
    """Whether an import is what fails, so that a script needs no more than that."""
    return "import" in issue_text.partition("\n")[0].lower() or bool(_IMPORT_FAILURE().search(issue_text))


def wishes_for_feature(issue_text: str) -> bool:
    """Whether the title or the opening lines ask for something new."""
    return bool(_WISH().search(issue_text, 0, _REACH))


@lru_cache(maxsize=64)
def offers_repro(words: str) -> bool:
    return bool(_REPRO().search(words))


def offers_revision(sentence: str) -> bool:
    return bool(_REVISION().search(sentence))


def is_aside(heading: str, lead_in: str) -> bool:
    """Whether the code is a workaround, a proposal or the library's own source."""
    if offers_repro(lead_in) or offers_repro(heading):
        return False
    return bool(_REMEDY().search(lead_in) or _ASIDE_HEADING().search(heading))


def is_expectation(heading: str) -> bool:
    return bool(_EXPECTATION_HEADING().search(heading))


def is_about_system(heading: str) -> bool:
    return bool(_SYSTEM_HEADING().search(heading))
