"""Undoes what terminals, editors and browsers do to pasted text."""

import re

from classifiers.text.lazy_regex import Pattern

# The escape character itself is often lost or spelled out on the way into an issue.
_TERMINAL_CODE = Pattern(
    r"\x1b\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\x1b\([AB0]"
    r"|(?:[\ufffd\u241b\u2190]|\^\[|\\x1b|\\033|\\u001b)\[[0-9;]{0,40}[mK]"
)
_BARE_COLOUR = Pattern(r"\[(?:\d{1,3};){0,8}\d{1,3}m(?!s?\])")
_CONTROL = Pattern(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_INVISIBLE = Pattern(r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
_ODD_SPACE = Pattern(r"[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_ODD_BREAK = Pattern(r"[\x85\u2028\u2029]")
_CURLY_QUOTE = Pattern(r"[\u2018\u2019\u201c\u201d\u201e]")
_STRING_OR_CURLY_QUOTE = Pattern(r""""[^"\n]{0,300}+"|'[^'\n]{0,300}+'|[\u2018\u2019\u201c\u201d\u201e]""")
_SINGLE_QUOTES = str.maketrans("\u2018\u2019", "''")
_DOUBLE_QUOTES = str.maketrans("\u201c\u201d\u201e", '"""')


def clean_text(text: str) -> str:
    """The text with plain line ends, spaces and quotes, and without colour codes or invisible characters."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text or "[0m" in text or "[m" in text or "[39m" in text:
        text = _TERMINAL_CODE().sub("", text)
        if "[0m" in text or "[39m" in text:
            text = _BARE_COLOUR().sub("", text)
    text = _CONTROL().sub("", text)
    if text.isascii():
        return text
    text = _ODD_BREAK().sub("\n", _ODD_SPACE().sub(" ", _INVISIBLE().sub("", text)))
    if _CURLY_QUOTE().search(text):
        text = _STRING_OR_CURLY_QUOTE().sub(_straightened, text)
    return text


def _straightened(match: re.Match[str]) -> str:
    """Straightens every quote but one that would then end the string literal around it."""
    text = match[0]
    if match[0][0] != "'":
        text = text.translate(_SINGLE_QUOTES)
    if match[0][0] != '"':
        text = text.translate(_DOUBLE_QUOTES)
    return text
