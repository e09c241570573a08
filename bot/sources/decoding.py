"""Bytes to text, in the encodings that editors and shells really save."""

import codecs

from classifiers.errors import TriageError

# UTF-32's marks start with UTF-16's, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
SNIFF_BYTES = 4096
_STRAY_ZEROS = 4


def wide_encoding(start: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec for a file that starts with these bytes, if it is in one."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte of its ASCII characters.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) <= len(start) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def decode(data: bytes) -> str:
    if encoding := wide_encoding(data[:SNIFF_BYTES]):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            raise TriageError(f"starts as {encoding.upper()} but is damaged; save it as UTF-8") from None
    # A terminal's log can hold a stray zero byte or two.
    if data[:SNIFF_BYTES].count(0) > _STRAY_ZEROS:
        raise TriageError("is binary, not text")
    text = data.decode("utf-8-sig", errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    intact = len(text) - len(text.encode("ascii", errors="ignore")) - damaged
    # A log that was cut inside one character is still UTF-8.
    return text if damaged <= intact else data.decode("cp1252", errors="replace")
