"""Holds output against the values that the reporter quotes as right and as wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from classifiers.symptom.symptom import QuotedValue
from repro_runner.checks.values.closeness import ROUGHLY, Tolerance, is_far_nearer
from repro_runner.checks.values.printed import Item, Printed, View, read_printed

Answer = Literal["right", "wrong", "unknown"]


@dataclass(frozen=True)
class Quote:
    mention: QuotedValue
    values: Item
    tolerance: Tolerance

    def matches(self, values: Item) -> bool:
        return self.tolerance.all_close(self.values, values)

    def places(self, output: Printed) -> list[range]:
        """Where it stands in the output as whole items, not as part of an array."""
        values, spans, size = output.values, output.spans(), len(self.values)
        ends = {span.stop for span in spans}
        starts = (span.start for span in spans if span.start + size in ends)
        return [range(start, start + size) for start in starts if self.matches(values[start : start + size])]

    def anywhere(self, output: Printed) -> list[range]:
        values, size = output.values, len(self.values)
        starts = range(len(values) - size + 1)
        return [range(start, start + size) for start in starts if self.matches(values[start : start + size])]

    def could_be_in(self, output: Printed) -> bool:
        """The output has a part of this size, so the reporter was speaking of something that the script prints."""
        size = len(self.values)
        if size == 1:
            return any(len(row[-1]) == 1 for row in output.rows)
        rows = (sum(map(len, row)) for row in output.rows)
        return size in {len(output.values), *rows, *map(len, output.items)}


class Expectation:
    """The reporter's quotes, read in the view that tells their right values from their wrong ones."""

    def __init__(self, mentions: Sequence[QuotedValue], prints: int) -> None:
        self.view = _view(mentions)
        self._prints = prints
        read = [(mention, read_printed(mention.text, self.view)) for mention in mentions]
        read = [(mention, printed) for mention, printed in read if printed.values]
        right = [(mention, printed) for mention, printed in read if mention.role in ("expected", "reference")]
        wrong = [(mention, printed) for mention, printed in read if mention.role == "actual"]
        seen = [printed for mention, printed in read if mention.role in ("actual", "shown")]
        self.tolerance = _separating(Tolerance(), [printed for _, printed in right], seen)
        self.right = [
            Quote(mention, printed.values, _separating(ROUGHLY, [printed], seen) if mention.rough else self.tolerance)
            for mention, printed in right
        ]
        # In a list of cases the right ones are quoted on both sides.
        quotes = (Quote(mention, printed.values, self.tolerance) for mention, printed in wrong)
        self.wrong = [quote for quote in quotes if not any(other.matches(quote.values) for other in self.right)]

    def judge(self, output: Printed, broken: Printed | None) -> Answer:
        """`broken` is what the script printed when it was wrong, if that is known and has this output's shape."""
        if not self.right or not output.values:
            return "unknown"
        if (finding := self._by_print(output)) != "unknown":
            return finding
        if any(quote.mention.whole and quote.matches(output.values) for quote in self.right):
            return "right"
        if self._has_wrong_size(output):
            return "wrong"
        if broken:
            return self._by_change(output, broken)
        return self._by_presence(output)

    def shows_wrong(self, output: Printed) -> bool:
        return bool(self.wrong) and all(quote.places(output) for quote in self.wrong)

    def _has_wrong_size(self, output: Printed) -> bool:
        """The report is about a shape or a length, and the output still has the wrong one."""
        right, wrong = ({len(quote.values) for quote in quotes} for quotes in (self.right, self.wrong))
        are_arrays = all(quote.mention.text.rstrip().endswith(("]", ",)")) for quote in self.right)
        is_as_long = len(output.values) in wrong - right
        return (
            are_arrays
            and is_as_long
            and not any(quote.anywhere(output) and len(quote.values) > 1 for quote in self.right)
        )

    def _by_print(self, output: Printed) -> Answer:
        """Comments say what each print should give."""
        placed = [(quote, quote.mention.place) for quote in self.right if quote.mention.place is not None]
        if not placed or len(output.lines) != self._prints:
            return "unknown"
        lines = [(quote, Printed((output.lines[place],))) for quote, place in placed if place < self._prints]
        if any(quote.could_be_in(line) and not quote.places(line) for quote, line in lines):
            return "wrong"
        is_complete = all(quote.places(line) for quote, line in lines) and len(lines) == len(output.rows)
        return "right" if is_complete else "unknown"

    def _by_change(self, output: Printed, broken: Printed) -> Answer:
        """Right means that the wrong values became the expected ones, where they stand."""
        before, after = broken.values, output.values
        moved = {i for i, pair in enumerate(zip(before, after, strict=True)) if not self.tolerance.close(*pair)}
        mended = {i for quote in self.right for i in _mended(quote, output, before)}
        if not mended:
            return self._without_mending(output, before, moved)
        touched = [span for span in output.spans() if mended.intersection(span)]
        if any(_leaves_some(quote, output, touched) for quote in self.right):
            return "wrong"
        if self._is_partly_mended(output, broken, moved):
            return "wrong" if self._by_presence(output) == "wrong" else "unknown"
        has_strays = any(not after[i].is_finite or any(i in span for span in touched) for i in moved - mended)
        became_finite = any(after[i].is_finite and not before[i].is_finite for i in mended)
        results = {i for span in _last_of_each_line(output) for i in span}
        has_strays |= became_finite and any(not after[i].is_finite for i in results - mended)
        # With as many values named as changed, each has its own place.
        is_one_each = len({quote.values for quote in self.right}) == len(moved) > 1
        has_strays |= is_one_each and not all(quote.anywhere(output) for quote in self.right)
        return "unknown" if has_strays or self._lacks_one(output) else "right"

    def _without_mending(self, output: Printed, before: Item, moved: set[int]) -> Answer:
        if not moved:
            # Where what was broken already met the expectation, the report has been misread.
            is_misread = self._is_all_expected(output) and len(output.items) == len(output.rows)
            return "unknown" if is_misread else "wrong"
        after = output.values
        applying = [quote for quote in self.right if len(quote.values) == 1 or quote.could_be_in(output)]
        scalars = [quote.values[0] for quote in applying if len(quote.values) == 1]
        # The reporter's figure may have been no more than an estimate.
        is_nearly_there = any(is_far_nearer(goal, before[i], after[i]) for goal in scalars for i in moved)
        return "wrong" if applying and not is_nearly_there else "unknown"

    def _lacks_one(self, output: Printed) -> bool:
        """An expected value is missing, and some result could be meant. It may also be about another input."""
        is_absent = any(quote.mention.role == "expected" and self._is_absent(quote, output) for quote in self.right)
        return is_absent and not self._is_all_expected(output)

    def _is_all_expected(self, output: Printed) -> bool:
        met = {i for quote in self.right for place in quote.places(output) for i in place}
        return all(span.start in met for span in _last_of_each_line(output))

    def _is_partly_mended(self, output: Printed, broken: Printed, moved: set[int]) -> bool:
        """A result that the reporter calls wrong still stands. The values before it on a line are labels."""
        results = {span.stop for span in _last_of_each_line(broken)}
        places = (place for quote in self.wrong for place in quote.places(broken) if place.stop in results)
        return any(not moved.intersection(place) for place in places)

    def _is_absent(self, quote: Quote, output: Printed) -> bool:
        return quote.could_be_in(output) and not quote.anywhere(output) and not self._is_met_otherwise(quote, output)

    def _is_met_otherwise(self, quote: Quote, output: Printed) -> bool:
        """Two expected arrays for the one array of that size are a choice, and either will do."""
        arrays = [item for item in output.items if len(item) == len(quote.values) > 1]
        choices = (each for each in self.right if each.mention.role == quote.mention.role == "expected")
        return len(arrays) == 1 and bool(self.wrong) and any(each.matches(arrays[0]) for each in choices)

    def _by_presence(self, output: Printed) -> Answer:
        if every := next((quote for quote in self.right if quote.mention.every and len(quote.values) == 1), None):
            return _by_every(every, output)
        right = [place for quote in self.right for place in quote.places(output)]
        wrong = [place for quote in self.wrong for place in quote.places(output)]
        if wrong:
            # Before a right value, the wrong one may be only the input, or a label.
            return "wrong" if not right or wrong[-1].stop > max(place.stop for place in right) else "unknown"
        missing = [quote for quote in self.right if self._is_absent(quote, output)]
        if any(self._is_pointed(quote, output) for quote in missing) and not self._is_all_expected(output):
            return "unknown" if self._is_nearly_there(output) else "wrong"
        if not right:
            return self._within_arrays(output)
        # With no wrong value at all, one of two rival expectations is likely to be that, misread.
        if self._lacks_one(output) or (missing and not self.wrong):
            return "unknown"
        return "right" if self.wrong or self._covers_its_kind(output, right) else "unknown"

    def _is_nearly_there(self, output: Printed) -> bool:
        """A rough figure that is missed by less than half may still be the reporter's idea of the right value."""
        goals = [quote.values[0] for quote in self.right if quote.mention.rough and len(quote.values) == 1]
        return any(Tolerance(relative=0.5, near_zero=0.1).close(goal, seen) for goal in goals for seen in output.values)

    def _is_pointed(self, quote: Quote, output: Printed) -> bool:
        """There is little doubt which part of the output it speaks of."""
        is_beside_a_print = quote.mention.place is not None
        return len(quote.values) > 1 or len(output.rows) <= len(self.right) or is_beside_a_print or quote.mention.whole

    def _covers_its_kind(self, output: Printed, right: Sequence[range]) -> bool:
        """No other result could be the one that the reporter means."""
        met = {i for place in right for i in place}
        sizes = Counter(len(place) for place in right)
        return all(span.start in met for span in _last_of_each_line(output) if len(span) in sizes)

    def _within_arrays(self, output: Printed) -> Answer:
        """The reporter speaks of single elements, without saying where they are."""
        has_right = all(quote.anywhere(output) for quote in self.right)
        has_wrong = any(quote.anywhere(output) for quote in self.wrong)
        if has_wrong and not has_right:
            return "wrong"
        return "right" if has_right and self.wrong and not has_wrong else "unknown"


def _mended(quote: Quote, output: Printed, before: Item) -> list[int]:
    """The positions that now match the quote and did not before."""
    places = quote.anywhere(output)
    return [
        i
        for place in places
        if _improved(quote, before[place.start : place.stop], output.values[place.start : place.stop])
        for i in place
    ]


def _improved(quote: Quote, old: Item, new: Item) -> bool:
    """A rough value may fit both the old and the new one."""
    exact = Tolerance()
    return not quote.matches(old) or (exact.all_close(quote.values, new) and not exact.all_close(quote.values, old))


def _leaves_some(quote: Quote, output: Printed, touched: Sequence[range]) -> bool:
    """Whether some result still lacks a value that was said of all, as in "both should be nan"."""
    if not quote.mention.every or len(quote.values) != 1:
        return False
    results = _last_of_each_line(output)
    scope = [*touched, *(results if len(results) <= 2 and len(results[0]) == 1 else results[-1:])]
    return not all(quote.matches((output.values[i],)) for span in scope for i in span)


def _by_every(quote: Quote, output: Printed) -> Answer:
    results = [[quote.matches((output.values[i],)) for i in span] for span in _last_of_each_line(output)]
    if not all(map(all, results)):
        return "wrong" if len(results) <= 2 and len(set(map(len, results))) == 1 else "unknown"
    # With one result, the other values on its line may be meant as well.
    is_certain = sum(map(len, results)) > 1 or all(quote.matches((value,)) for value in output.values)
    return "right" if is_certain else "unknown"


def _last_of_each_line(output: Printed) -> list[range]:
    spans, ends, count = output.spans(), [], 0
    for row in output.rows:
        count += len(row)
        ends.append(spans[count - 1])
    return ends


def _separating(tolerance: Tolerance, right: Sequence[Printed], seen: Sequence[Printed]) -> Tolerance:
    """Narrowed only where no larger difference explains the report."""
    pairs = [(one.values, other.values) for one in right for other in seen if len(one.values) == len(other.values)]
    if all(tolerance.all_close(*pair) for pair in pairs):
        for pair in pairs:
            tolerance = tolerance.separating(*pair)
    # Where a tiny value is expected, zero is not near it.
    sizes = (abs(one.values[0].number or 0.0) for one in right if len(one.values) == 1)
    return replace(tolerance, near_zero=min([tolerance.near_zero, *(size / 4 for size in sizes if size > 0)]))


def _view(mentions: Sequence[QuotedValue]) -> View:
    right = [mention.text for mention in mentions if mention.role in ("expected", "reference")]
    wrong = [mention.text for mention in mentions if mention.role in ("actual", "shown")]
    if any(text in ("[]", "()") for text in right + wrong):
        return "text"
    views: tuple[View, ...] = ("numbers", "dtypes", "text")
    for view in views:
        known = {_key(text, view) for text in wrong}
        telling = {_key(text, view) for text in right} - known if right else known
        if telling - {()}:
            return view
    return "numbers"


def _key(text: str, view: View) -> tuple[str, ...]:
    return tuple(
        value.text if value.number is None else repr(value.number) for value in read_printed(text, view).values
    )
