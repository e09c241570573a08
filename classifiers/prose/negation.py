"""Whether the words that lead up to something say that it does not happen."""

from classifiers.prose.wording import word_list

_REACH = 80


def is_denied(before: str) -> bool:
    """True after "it does not" and "it stopped". Not after "it should not", which says that it does."""
    before = before[-_REACH:]
    return bool(word_list(__file__, "negation").search(before)) and not is_forbidden(before)


def is_forbidden(before: str) -> bool:
    """Whether the lower-case words go on to something that happens and should not."""
    return word_list(__file__, "forbidden").search(before[-_REACH:]) is not None
