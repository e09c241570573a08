"""Weighs whether a change of output is the one that the issue asks for.

The line that the issue quotes, the reported release prints and a later one does not, is the bad one. What took its
place is right only on evidence of its own.
"""

import re
from collections import Counter
from collections.abc import Sequence

from classifiers.symptom.quotes import Quotes
from classifiers.symptom.symptom import Contrast
from repro_runner.checks.text.difference import Edit, edits_between, is_drift
from repro_runner.checks.text.lines import Tokens, plain, words
from repro_runner.checks.text.quoting import Haystack

_NOT_FINITE = {"nan", "inf"}
_GROUP = re.compile(r"\([^()]{1,200}\)|\[[^\[\]]{1,200}\]")
_MOST_EDITS, _LONG_LINE, _MOST_MERGED = 60, 4, 3
# New defaults, solvers and data move a result by less than this factor. A bug that is cured tends to move it further.
_DRIFT = 2


class Weighing:
    def __init__(self, before: Sequence[str], after: Sequence[str], quotes: Quotes) -> None:
        self._before, self._after = before, after
        self._edits = edits_between(before, after)
        self._wanted = Haystack(quotes.wanted)
        self._pasted = Haystack(quotes.pasted)
        self._anywhere = Haystack(quotes.title, quotes.said, quotes.pasted)
        self._complains_of_nan = bool(re.search(r"(?i)\b(?:nan|inf)s?\b", f"{quotes.title} {quotes.said}"))

    def changes(self) -> list[Edit]:
        """The edits that are more than style, those that the issue quotes first, and values before messages."""
        edits = [edit for edit in self._edits[:_MOST_EDITS] if not edit.is_style]
        return sorted(
            edits, key=lambda edit: (not self._is_quoted(edit), edit.is_rewording, not self._pasted.has_line(edit.old))
        )

    def _is_quoted(self, edit: Edit) -> bool:
        """As what the script prints, or as what it should."""
        return self.was_quoted(edit) or self._wanted.has_line(edit.new)

    def news(self) -> list[Edit]:
        """The changes, unless numbers that the issue does not quote have only drifted, as they do over releases."""
        changes = self.changes()
        is_quoted = any(map(self._is_quoted, changes))
        if is_drift(self._before, self._after, 1) or (not is_quoted and is_drift(self._before, self._after, _DRIFT)):
            return []
        return changes

    def mended(self) -> Contrast | None:
        """The lines that came right, unless others went wrong or as many again changed to something unknown."""
        edits = self._edits[:_MOST_EDITS]
        mended = [edit for edit in edits if self._is_mended(edit)]
        unknown = [edit for edit in self.changes() if edit not in mended and edit.new and self._is_replaced(edit)]
        if not mended or len(unknown) > len(mended) or any(map(self._is_worse, edits)):
            return None
        before, after = Counter(self._before), Counter(self._after)
        wrong = {edit.old: before[edit.old] for edit in mended if before[edit.old] > after[edit.old]}
        right = {edit.new: after[edit.new] for edit in mended if after[edit.new] > before[edit.new]}
        return Contrast(wrong=wrong, right=right) if wrong or right else None

    def _is_replaced(self, edit: Edit) -> bool:
        return any(token[-1].isalnum() for token in edit.gone) and self.was_quoted(edit)

    def _is_mended(self, edit: Edit) -> bool:
        if edit.is_style:
            return self._wanted.has_exactly(edit.new) and self._pasted.has_exactly(edit.old)
        if not edit.new or not edit.come:
            return False
        if self._wanted.speaks_of(edit.new) and not self._wanted.speaks_of(edit.old):
            return self.was_quoted(edit) or len(words(edit.new)) > 2
        if self._became_finite(edit) and self._complains_of_nan:
            return True
        if self._is_the_only_flip(edit):
            return self.was_quoted(edit)
        if self._has_collapsed(edit):
            return False
        if self._agrees_now(edit) and self._is_the_only_news(edit):
            return True
        return self.was_quoted(edit) and (
            self._anywhere.has_line(edit.new) or self._agrees_now(edit) or self._is_named(edit)
        )

    def _has_collapsed(self, edit: Edit) -> bool:
        """Many different lines became this one, as when all is zero. That matches a quote or a line by chance."""
        return len({words(each.old) for each in self._edits if words(each.new) == words(edit.new)}) > _MOST_MERGED

    def _is_worse(self, edit: Edit) -> bool:
        if edit.is_style or not edit.old:
            return False
        is_wanted = self._wanted.has_line(edit.old) and not self._anywhere.has_line(edit.old)
        return is_wanted and self._pasted.has_line(edit.new) and not self._wanted.has_line(edit.new)

    def was_quoted(self, edit: Edit) -> bool:
        if not edit.old:
            return False
        return self._anywhere.speaks_of(edit.old) or self._names(self._anywhere, plain(edit.old), edit, side=0)

    def _is_named(self, edit: Edit) -> bool:
        """The issue has all that took the place of something."""
        return self._is_replaced(edit) and self._names(self._anywhere, plain(edit.new), edit, side=1)

    def _names(self, haystack: Haystack, line: Tokens, edit: Edit, side: int) -> bool:
        """Whether the text has each changed part: alone if that is distinct, or else with what stands before it."""
        spans = [span[side] for span in edit.spans() if any(line[i][-1].isalnum() for i in span[side])]
        return bool(spans) and all(
            (_is_distinct(part := line[span.start : span.stop]) and haystack.has_run(part))
            or (span.start >= 2 and haystack.has_run(line[span.start - 2 : span.stop]))
            for span in spans
        )

    def _is_the_only_flip(self, edit: Edit) -> bool:
        """A wrong truth value has one alternative."""
        is_flip = {edit.gone, edit.come} == {("True",), ("False",)}
        return is_flip and all(
            each.is_style or (each.gone, each.come) == (edit.gone, edit.come) for each in self._edits
        )

    def _is_the_only_news(self, edit: Edit) -> bool:
        """A long line that repeats another by no chance, where all else has only moved. That needs no quote."""
        known = set(map(words, self._before))
        others = (each for each in self._edits if each.new and not each.is_style)
        return len(words(edit.new)) >= _LONG_LINE and all(words(each.new) in known for each in others)

    def _became_finite(self, edit: Edit) -> bool:
        gone, come = (words(" ".join(side)) for side in (edit.gone, edit.come))
        return bool(gone and come) and set(gone) <= _NOT_FINITE and all(word[-1].isdigit() for word in come)

    def _agrees_now(self, edit: Edit) -> bool:
        """The script prints one thing in two ways, and the one that moved has joined the one that did not."""
        old, new = words(edit.old), words(edit.new)
        kept = set(map(words, self._before)) & set(map(words, self._after))
        if new != old and new in kept and _count(new, self._after) > _count(new, self._before):
            return True
        before, after = (_GROUP.findall(line) for line in (edit.old, edit.new))
        return len(before) == len(after) > 1 and len(set(after)) == 1 < len(set(before)) and after[0] in before


def _is_distinct(part: Tokens) -> bool:
    return len("".join(token for token in part if token[-1].isalnum())) >= 4


def _count(wanted: Tokens, lines: Sequence[str]) -> int:
    return sum(words(line) == wanted for line in lines)
