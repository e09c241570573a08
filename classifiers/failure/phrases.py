"""Finds the values that a sentence gives as right or as wrong: "expected -4.0 but got 4.0"."""

import re
from collections.abc import Iterator

from classifiers.failure.symptom import Mention, Role
from classifiers.failure.wording import Voice, setting_of
from classifiers.text.patterns import Pattern

_DECIMAL = r"[-+\u2212]?(?:\d{1,40}(?:\.\d{1,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?"
_DTYPE = r"(?:j?np\.)?(?:b?float\d{1,3}|u?int\d{1,2}|complex\d{2,3})"
_WRAPPER = r"(?:(?:j?np\.|torch\.)?(?:Device)?[Aa]rray|tensor|(?:np\.)?(?:float|int)\d\d)"
_SPECIAL = r"[-+]?(?i:nans?|infs?|infinity)|True|False|None|zeros?"

_literal = Pattern(
    rf"`([^`]{{1,400}})`|(?<![\w.^/\-\])])({_WRAPPER}?[\[(](?=[-+\[( ]{{0,12}}(?:[\d.]|nan|inf|True|False|Array))"
    rf"|{_DECIMAL}(?:[-+]{_DECIMAL})?j?(?![\w/^%*]|\.\d|-\w)|(?:{_SPECIAL}|{_DTYPE})\b(?!-))"
)
_not_output = Pattern(
    rf"{_WRAPPER}|dtype=[\w.<>'\"]{{1,30}}|\w{{1,20}}=(?:True|False)|shape=|{_DTYPE}|{_SPECIAL}|j?np\.|(?<=[\d.])"
    rf"(?:[eE][-+]?\d|j)"
)
_has_value = Pattern(rf"\d|{_SPECIAL}|\[\]|\(\)")
_letters = Pattern(r"[A-Za-z_*/=<>^]|\d\.\d{1,3}\.\d|\d [-+] \d")
_labelled = Pattern(r"[A-Za-z_][\w ]{0,20}[:=]? ")
_FILLER = (
    r"a|an|the|of|to|be|is|as|it|me|us|back|out|just|simply|only|also|still|always|again|really|now|actually|exactly"
    r"|precisely|all|both|equal|like|something|value|values|result|output|answer|array|shape|dtype|type|with|following"
    r"|correct|right|expected|wrong|incorrect|plain|full|filled|e\.g\.|i\.e\.|namely|gradient|here|there"
    r"|obviously|clearly|of course|surely|by definition"
)
_ROUGH = r"roughly|about|around|approx\w{0,7}\.?|close to|near(?:ly)?|almost|~|≈|something like|or so"
_TAIL = rf"(?:[\s:=,*'\"(>→-]|\b(?:{_FILLER})(?!\w)|{_ROUGH}){{0,30}}+$"
_VERBS = (
    r"g[eo]ts?|getting|g[ia]ves?|giving|return(?:s|ed|ing)?|print(?:s|ed|ing)?|yield(?:s|ed|ing)?|produc(?:e[sd]?|ing)"
    r"|output(?:s|ted)?|evaluates?|c[oa]mes? (?:out|back)|results? in|becomes?|became|shows?|reports?|see|saw"
    r"|says?|computes?"
    r"|obtain(?:s|ed)?|ends? up|turns? into|(?:drops?|collapses?|flushed|rounds?|rounded|overflows?|underflows?"
    r"|goes) to"
    r"|expect(?:s|ed|ing)?|want(?:ed)?|actual|observed|equals?|has|have|stays?|remains?|receive[sd]?|contains?"
)
_NOUNS = (
    r"answers?|values?|results?|outputs?|gradients?|grad|derivatives?|entry|entries|elements?|shape|dtype|one"
    r"|line|limit"
    r"|sum|mean|it|they|behaviou?r|this|that|which|both|mine|ours"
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
_denial = Pattern(r"(?:n't|\bnot|\bnever)(?: \w{1,12}){0,3}\W{0,4}$")
_condition = Pattern(r"\b(?:when(?:ever)?|if|where|unless|since|because|as long as|given|once)\b[^,:;]{0,80}$")
_clause_start = Pattern(r"[;]|\b(?:but|whereas|while|however|yet|although|though|so)\b|, and\b")
_ends_here = Pattern(
    r"\s{0,3}(?:$|[.,;:!?)(*|#<←✓✗—\u2013-]|(?:instead|rather|but|and|or|for|from|in|on|at|as|with|without|when|where"
    r"|while"
    r"|whereas|which|like|here|there|too|because|since|under|if|not|vs|versus|both|everywhere|again|now|only|so|to|"
    r"is|was|expected|got|regardless|every|each|after|before|eagerly|rounded|this|i|it|either|though|back"
    r"|gradients?)\b)"
)
_trailer = Pattern(
    r"[ *(]{0,3}(?![^,;()]{0,50}\b(?:i get|it (?:gives|prints|returns|is))\b)"
    r"(?:(?:from|in|with|for|on|under|using)\b|(?=without|eagerly))[^,;()]{1,50}?(?=$|[,;(]|\. |\b(?:and"
    r"|but|while|vs)\b)"
)
_verdict_after = Pattern(
    r"\W{0,6}(?:(?:which |that )?(?:is|was|would be|as) )?(?:the |also |clearly |obviously )?"
    r"(?:(correct|right|expected|ok|good|fine|✓|✅)|(wrong|incorrect|bug|bad|unexpected|✗|❌))(?! ?[:=]| "
    r"(?:\w{1,9} )?(?:is |was )?[-\d\[`(])(?![a-z])"
)
_rough = Pattern(_ROUGH)
_every = Pattern(r"\b(?:both|all|every|each|everywhere)\b")


def has_value(text: str) -> bool:
    return bool(_has_value().search(text))


def is_output(text: str) -> bool:
    """Whether the text is nothing but values, as a program would print them."""
    return has_value(text) and not _letters().search(_not_output().sub("", text[:2000]))


def read_phrases(sentence: str, voice: Voice, default: Role | None = None) -> list[Mention]:
    """`default` is the role of a value that opens the text, or that has no cue. Without one, the latter is `shown`."""
    mentions: list[Mention] = []
    since = 0
    for start, end, text in _literals(sentence):
        before, after = sentence[since:start].lower(), sentence[end : end + 80].lower()
        previous = mentions[-1].role if mentions else None
        if not _ends_here().match(after) and sentence[start] != "`" and text[-1] not in ")]":
            continue
        if not (role := _role(before[-200:], after, previous, voice, default)):
            continue
        clause, trailer = _clause(before[-200:]), _trailer().match(after)
        around = f"{clause} {trailer[0] if trailer else ''}"
        is_rough = bool(_rough().search(clause[-30:])) or after.startswith(("...", "…", " or so", "-ish"))
        is_every = role == "expected" and bool(_every().search(f"{around} {after[:12]}"))
        mentions.append(Mention(role=role, text=text, rough=is_rough, every=is_every, setting=setting_of(around)))
        since = end + (trailer.end() if trailer and voice.role(trailer[0]) else 0)
    return mentions


def _literals(sentence: str) -> Iterator[tuple[int, int, str]]:
    position = 0
    while found := _literal().search(sentence, position):
        position = _closing(sentence, found) if found[0][-1] in "[(" else found.end()
        text = found[1] or sentence[found.start() : position]
        label = _labelled().match(text) if found[1] else None
        if is_output(text) or (label and text[label.end() :][:1] in "[(" and is_output(text[label.end() :])):
            yield found.start(), position, _spelled(text)
        else:
            position = found.end()


def _closing(sentence: str, opening: re.Match[str]) -> int:
    depth = 0
    for index in range(opening.end() - 1, len(sentence)):
        depth += (sentence[index] in "[(") - (sentence[index] in "])")
        if not depth:
            return index + 1
    return len(sentence)


def _spelled(text: str) -> str:
    word = text.lower()
    return {"zero": "0", "zeros": "0", "nans": "nan", "infs": "inf"}.get(
        word, text.replace("jnp.", "").replace("np.", "")
    )


def _clause(before: str) -> str:
    return _clause_start().split(before)[-1]


def _role(before: str, after: str, previous: Role | None, voice: Voice, default: Role | None) -> Role | None:
    clause = _clause(before)
    cue = voice.role(clause)
    trailer = _trailer().match(after)
    side = voice.role(trailer[0]) if trailer else None
    if _contrast().search(clause) and not _is_denied_wish(clause, cue):
        return _opposite(previous, cue, clause, default)
    is_opening = default is not None and previous is None and not clause.strip(" :=>-→~≈*(")
    is_labelled = _label().search(clause) and (cue or setting_of(clause))
    is_reported = is_labelled or _reporting().search(clause) or (cue and _wishing().search(clause))
    if (verdict := _verdict_after().match(after)) and (is_reported or not clause.strip() or "is" in verdict[0]):
        return "expected" if verdict[1] else "actual"
    if not (is_reported or is_opening or (previous and trailer and (side or setting_of(trailer[0])))):
        return None
    if _condition().search(clause) and cue != "expected" and not _is_main_verb(clause):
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
