"""What the reporter means by naming a failure: that it happens, that it does not, or that it happened elsewhere."""

from typing import Literal

from classifiers.prose.negation import is_denied, is_forbidden
from classifiers.signatures.patterns import Span, language, line_around
from classifiers.signatures.views import Views

Stance = Literal["reported", "aside", "denied"]

_CONTEXT_BYTES = 400


def read_stance(views: Views, span: Span) -> Stance:
    lead_in = _lead_in(views, span[0]) if span[0] > views.title_end else b""
    if views.is_prose(span):
        start, end = line_around(views.prose, span)
        before, after = views.prose[start : span[0]], views.prose[span[1] : end]
        if _is_denied(before, after) or _is_general_question(views.prose[start:end]):
            return "denied"
        if language("wish_to_avoid").occur(after) or language("wish_to_avoid").occur(before):
            return "denied"
        if language("denial_inside").occur(views.prose[span[0] : span[1]]):
            return "denied"
        if language("guess").occur(before) or language("overcome").occur(after):
            return "aside"
    elif language("wish").occur(lead_in):
        return "denied"
    remarks = language("aside").spans(lead_in)
    return "aside" if any(not language("aside_ends").first(lead_in, end) for _, end in remarks) else "reported"


def _is_denied(before: bytes, after: bytes) -> bool:
    words = " ".join(before.decode(errors="ignore").split())
    is_imagined = language("imagined").occur(before) and not language("real_after_all").occur(before)
    return language("denial_after").occur(after) or is_denied(f"{words} ") or (is_imagined and not is_forbidden(words))


def _is_general_question(sentence: bytes) -> bool:
    return language("general_question").occur(sentence) and not language("particular").occur(sentence)


def _lead_in(views: Views, position: int) -> bytes:
    """The paragraph up to a position, or the one that introduces the log that holds it."""
    low = max(views.title_end, position - 10 * _CONTEXT_BYTES)
    end = low + len(views.prose[low:position].rstrip())
    if views.is_prose((position, position)):
        end = position
    start = line_around(views.original, (end, end), _CONTEXT_BYTES)[0]
    return views.prose[max(start, low) : end]
