"""What the reporter means by naming a failure: that it happens, that it does not, or that it happened elsewhere."""

from typing import Literal

from classifiers.signatures.patterns import Span, language
from classifiers.signatures.views import Views, line_around

Stance = Literal["reported", "aside", "denied"]

_CONTEXT_BYTES = 400


def read_stance(views: Views, span: Span) -> Stance:
    if views.is_prose(span):
        start, end = line_around(views.prose, span)
        before, after = views.prose[start : span[0]], views.prose[span[1] : end]
        if language("denial_after").occur(after):
            return "denied"
        if language("denial_before").occur(before) and not language("double_denial").occur(before):
            return "denied"
    if span[0] > views.title_end:
        lead_in = _lead_in(views, span[0])
        if any(not language("aside_ends").first(lead_in, end) for _, end in language("aside").spans(lead_in)):
            return "aside"
    return "reported"


def _lead_in(views: Views, position: int) -> bytes:
    """The paragraph up to a position, or the one that introduces the log that holds it."""
    low = max(views.title_end, position - 10 * _CONTEXT_BYTES)
    end = low + len(views.prose[low:position].rstrip())
    if views.is_prose((position, position)):
        end = position
    start = line_around(views.original, (end, end), _CONTEXT_BYTES)[0]
    return views.prose[max(start, low) : end]
