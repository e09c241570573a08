"""Bytes to text, in the encodings that editors and shells really save."""

from json import detect_encoding


def decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # Slow to import, and most commands read no file.

    return UnicodeDammit(data, [detect_encoding(data), "cp1252"]).unicode_markup or ""
