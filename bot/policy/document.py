"""A policy's YAML as plain values, with the line of each key. The text may be made to cost us time or memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

# A policy is five levels deep. PyYAML's time grows with the square of the depth.
_MOST_LEVELS = 20
Key = Sequence[str | int]


@dataclass(frozen=True, order=True)
class Mistake:
    line: int
    problem: str


@dataclass(frozen=True)
class Document:
    root: yaml.Node
    content: object
    repeated_keys: tuple[Mistake, ...]

    def mistake(self, key: Key, explanation: str) -> Mistake:
        """At the deepest part of `key` that the file has."""
        node, mark, path = self.root, self.root.start_mark, []
        for part in key:
            if isinstance(node, yaml.MappingNode):
                path.append(str(part))
                pair = next((pair for pair in reversed(node.value) if pair[0].value == str(part)), None)
                if pair is None:
                    break
                mark, node = pair[0].start_mark, pair[1]
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                path.append(str(part))
                node = node.value[part]
                mark = node.start_mark
        return Mistake(mark.line + 1, f"`{'.'.join(path)}`: {explanation}" if path else explanation)


def read_document(text: str) -> Document | None:
    """None for a file with nothing in it. Raises `yaml.YAMLError`."""
    loader = _Loader(text)
    if (root := loader.get_single_node()) is None:
        return None
    repeated = tuple(_repeated_keys(root))
    return Document(root, loader.construct_document(root), repeated)


class _Loader(yaml.SafeLoader):
    _level = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        # A few nested aliases can stand for gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases (*name) are not supported", problem_mark=event.start_mark)
        if self._level == _MOST_LEVELS:
            raise yaml.MarkedYAMLError(problem="it is nested too deeply", problem_mark=event.start_mark)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            # PyYAML takes a tag, or the look of a date, on trust.
            problem = f"`{str(node.value)[:40]}` is not a valid {node.tag.rpartition(':')[2]}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


def _repeated_keys(node: yaml.Node) -> Iterator[Mistake]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                yield Mistake(key.start_mark.line + 1, f"`{key.value}` is set twice")
            seen.add(str(key.value))
            yield from _repeated_keys(value)
