"""The allow-list for environment variables that come from a stranger."""

from collections.abc import Mapping

from classifiers.data_files import load_data
from classifiers.text.lazy_regex import Pattern

_MAX_VARIABLES = 32
_MAX_FLAGS = 32
_NAME = Pattern(r"[A-Z][A-Z0-9_]{1,80}")
_VALUE = Pattern(r"(?!.*\.\.)(?:\.[0-9]{1,6}|(?!\.)[A-Za-z0-9_.,:+-]{0,200})")
_FLAG = Pattern(r"--([a-z][a-z0-9_]{1,100})(?:=(.{0,200}))?")


def allowed_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables whose name and value are both allowed. Of a list of flags, the allowed flags are kept."""
    allowed = {name: kept for name, value in variables.items() if (kept := _allowed_value(name, value)) is not None}
    return dict(list(allowed.items())[:_MAX_VARIABLES])


def _allowed_value(name: str, value: str) -> str | None:
    rules = load_data(__file__, "variables")
    if name in rules["flags"]:
        flags = [flag for flag in value.split()[:_MAX_FLAGS] if _is_allowed_flag(flag, rules["flags"][name])]
        return " ".join(flags) or None
    if name in rules["values"]:
        return value if value in rules["values"][name] else None
    listed = name in rules["names"] or name.startswith(tuple(rules["prefixes"]))
    return value if listed and _NAME().fullmatch(name) and _is_plain(name, value) else None


def _is_allowed_flag(flag: str, prefix: str) -> bool:
    match = _FLAG().fullmatch(flag)
    return match is not None and match[1].startswith(prefix) and _is_plain(match[1], match[2] or "")


def _is_plain(name: str, value: str) -> bool:
    rules = load_data(__file__, "variables")
    harmless = name in rules["excepted_flags"] or set(name.upper().split("_")).isdisjoint(rules["refused_words"])
    return harmless and _VALUE().fullmatch(value) is not None
