"""Compiles the word lists of a folder's `wording.toml`."""

import re
from functools import cache
from itertools import groupby

from classifiers.data_files import load_data


@cache
def word_list(beside: str, name: str) -> re.Pattern[str]:
    """One pattern for a list. Neighbours that start a word share one test for that, which is several times faster."""
    runs = groupby(load_data(beside, "wording")[name], key=lambda source: source.startswith(r"\b"))
    groups = ((starts_word, "|".join(source.removeprefix(r"\b") for source in run)) for starts_word, run in runs)
    return re.compile("|".join(rf"\b(?:{group})" if starts_word else group for starts_word, group in groups))
