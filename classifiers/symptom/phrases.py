"""Finds the values that a sentence gives as right or as wrong: "expected -4.0 but got 4.0"."""

import re

from classifiers.prose.literals import find_literals
from classifiers.symptom.symptom import QuotedValue, Role
from classifiers.symptom.wording import RoleReader, setting_of
from classifiers.text.lazy_regex import Pattern

_FILLER = (
    r"a|an|the|of|to|be|is|as|it|me|us|back|out|just|simply|only|also|still|always|again|really|now|actually|exactly"
    r"|precisely|all|both|equal|like|something|value|values|result|output|answer|array|shape|dtype|type|with|following"
    r"|correct|right|expected|wrong|incorrect|plain|full|filled|e\.g\.|i\.e\.|namely|gradient|here|there"
    r"|obviously|clearly|of course|surely|by definition|somewhere|twice"
)
_ROUGH = r"roughly|about|around|approx\w{0,7}\.?|close to|near(?:ly)?|almost|~|≈|something like|(?:on )?the order of"
_TAIL = rf"(?:[\s:=,*'\"(>→-]|\b(?:{_FILLER})(?!\w)|{_ROUGH}){{0,30}}+$"
_VERBS = (
    r"g[eo]ts?|getting|g[ia]ves?|giving|return(?:s|ed|ing)?|print(?:s|ed|ing)?|yield(?:s|ed|ing)?|produc(?:e[sd]?|ing)"
    r"|output(?:s|ted)?|evaluates?|c[oa]mes? (?:out|back)(?: at)?|results? in|becomes?|became|shows?|reports?|see|saw"
    r"|says?|observe|seeing|computes?|obtain(?:s|ed)?|ends? up|turns? into|expect(?:s|ed|ing)?|want(?:ed)?"
    r"|actual|observed|equals?"
    r"|(?:drops?|collapses?|flushed|rounds?|rounded|overflows?|underflows?|goes) to|hop(?:ed|ing) for"
    r"|has(?! to)|have(?! to)|keeps?|(?:stays?|remains?|stuck|sits?|saturates?)(?: at)?|receive[sd]?|contains?"
    r"|asked for"
)
_NOUNS = (
    r"answers?|values?|results?|outputs?|gradients?|grad|derivatives?|entry|entries|elements?|shape|dtype|one|line"
    r"|limit|sum|mean|it|they|behaviou?r|this|that|which|both|mine|ours"
)
_reporting = Pattern(
    rf"\b(?:{_VERBS}|(?:{_NOUNS})(?: [\w`().,=-]{{1,30}}){{0,5}}? (?:is|are|was|were)|it's|that's)\b{_TAIL}"
)
_wishing = Pattern(
    rf"\b(?:be|been|is|are|was|were|(?:{_NOUNS}|correct|expected|desired)\W{{0,3}}(?=[:=]))(?!\w){_TAIL}"
)
_label = Pattern(r"(?:^|[,;|(]|\band|\bbut)[-* ]{0,6}[\w .`()@-]{1,40}?\W{0,2}(?::|->|=>|→|\|)[\s*~≈]{0,6}$")
_contrast = Pattern(
    rf"(?:\binstead of|\brather than|\bnot|\bvs\.?|\bversus|\bas opposed to|\bin place of)(?: \w{{2,12}}ing)?{_TAIL}"
)
_denial = Pattern(
    r"(?:n't|\bnot|\bnever)(?: \w{1,12}){0,3}\W{0,4}$|\b(?:neither|none of|nothing|no \w{1,12} (?:should|must))\b"
)
_condition = Pattern(r"\b(?:when(?:ever)?|if|where|unless|since|because|as long as|given|once)\b[^,:;]{0,80}$")
_clause_start = Pattern(r"[;]|\b(?:but|whereas|while|however|yet|although|though|so)\b|, and\b")
# Not "3 arguments" or "2 seconds".
_ends_here = Pattern(
    r"\s{0,3}(?:$|[.,;:!?)(*|#<←✓✗—\u2013-]|(?:instead|rather|but|and|or|for|from|in|on|at|as|with|without|when|where"
    r"|while|whereas|which|that|like|here|there|too|because|since|under|if|not|vs|versus|both|everywhere|again|now|only"
    r"|so|to|is|was|would|expected|actual|observed|got|regardless|every|each|after|before|eagerly|rounded|this|i|it"
    r"|either|though|although|however|yet|back|twice|exactly|always|anyway|according|gradients?|by|comes?|came)\b)"
)
_unit = Pattern(r"\s{0,2}(?:[mµun]?s|sec\w{0,4}|min\w{0,4}|hours?|[kmgt]i?b|x|times|ulps?|percent|release|series)\b")
_trailer = Pattern(
    r"[ *(]{0,3}(?![^,;()]{0,50}\b(?:i get|it (?:gives|prints|returns|is))\b)"
    r"(?:(?:from|in|with|for|on|under|using)\b|(?=without|eagerly))[^,;()]{1,50}?(?=$|[,;(]|\. |\b(?:and"
    r"|but|while|vs)\b)"
)
_verdict_after = Pattern(
    r"\W{0,6}(?:(?:which |that )?(?:is|was|would be|as) )?(?:the |also |clearly |obviously )?"
    r"(?:((?:i|it) should(?: be)?(?=[.,;)]|$| (?:with|on|in|for|when)\b)"
    r"|what i (?:want|expect)(?:ed)?|correct|right|expected|ok|good|fine"
    r"|✓|✅)|(wrong|incorrect|bug|bad|unexpected|✗|❌))(?! ?[:=]| "
    r"(?:\w{1,9} )?(?:is |was )?[-\d\[`(])(?![a-z])"
)
_rough = Pattern(_ROUGH)
_every = Pattern(r"\b(?:both|all|every|each|everywhere)\b")


def read_phrases(sentence: str, roles: RoleReader, default: Role | None = None) -> list[QuotedValue]:
    """`default` is the role of a value that opens the text, or that has no cue. Without one, the latter is `shown`."""
    mentions: list[QuotedValue] = []
    since = 0
    for start, end, text in find_literals(sentence):
        before, after = sentence[max(since, start - 200) : start].lower(), sentence[end : end + 80].lower()
        if not _is_a_value(sentence[start:end], after):
            continue
        clause, trailer = _clause(before), _trailer().match(after)
        is_rough = bool(_rough().search(clause[-30:])) or after.startswith(("...", "…", " or so", "-ish"))
        if not (role := _role(before, after, mentions[-1].role if mentions else None, roles, default)):
            continue
        around = f"{clause} {trailer[0] if trailer else ''}"
        is_every = role == "expected" and bool(_every().search(f"{around} {after[:12]}"))
        mentions.append(QuotedValue(role=role, text=text, rough=is_rough, every=is_every, setting=setting_of(around)))
        since = end + (trailer.end() if trailer and (roles.role(trailer[0]) or setting_of(trailer[0])) else 0)
    return mentions


def _is_a_value(written: str, after: str) -> bool:
    """A whole number or a word may only count or describe what follows it. A fraction does so only before a unit."""
    if written[-1] in '`")]' or _ends_here().match(after):
        return True
    return not (written.isdigit() or written[-1].isalpha() or _unit().match(after))


def _clause(before: str) -> str:
    return _clause_start().split(before)[-1]


def _role(before: str, after: str, previous: Role | None, roles: RoleReader, default: Role | None) -> Role | None:
    clause = _clause(before)
    cue = roles.role(clause)
    trailer = _trailer().match(after)
    side = roles.role(trailer[0]) if trailer else None
    if previous and before.strip() in (",", "and", ", and") and not side and not _verdict_after().match(after):
        return previous
    if _contrast().search(clause) and not _is_denied_wish(clause, cue):
        return _opposite(previous, cue, clause, default)
    is_opening = default is not None and previous is None and not clause.strip(" :=>-→~≈*(")
    is_labelled = _label().search(clause) and (cue or setting_of(clause))
    is_reported = is_labelled or _reporting().search(clause) or (cue and _wishing().search(clause))
    if (verdict := _verdict_after().match(after)) and (is_reported or not clause.strip(" (") or " be " in verdict[0]):
        return "expected" if verdict[1] else "actual"
    if not (is_reported or is_opening or (previous and trailer and (side or setting_of(trailer[0])))):
        return None
    if _condition().search(clause) and cue not in ("expected", "reference") and not _is_main_verb(clause):
        return None
    if _denial().search(clause):
        return "actual" if cue == "expected" else None
    # "The derivative is 1" may be what was seen or what is true.
    unmarked: Role = "actual" if re.search(rf"\b(?:{_VERBS})\b", clause) else "shown"
    return cue if cue == "expected" else side or cue or default or unmarked


def _is_main_verb(clause: str) -> bool:
    """In "when x is 0 it returns 1" the first value is an input, and the second a result."""
    return not clause.rstrip(" `").endswith((" is", " are", " was", " equals", " has", " contains", " be"))


def _is_denied_wish(clause: str, cue: Role | None) -> bool:
    return cue == "expected" and bool(re.search(r"(?:should|must|would|ought) not\b", clause))


def _opposite(previous: Role | None, cue: Role | None, clause: str, default: Role | None) -> Role | None:
    if previous:
        return "expected" if previous in ("actual", "shown") else "actual"
    if not re.search(r"instead of|rather than", clause):
        return None
    if cue == "expected" and not re.search(r"(?:instead of|rather than) the (?:expected|correct|right)", clause):
        return "actual"
    is_about_a_result = re.search(rf"\b(?:{_VERBS})\b", clause) or clause.lstrip().startswith("instead") or default
    return "expected" if is_about_a_result else None
