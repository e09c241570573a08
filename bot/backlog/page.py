"""The backlog as one page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from bot.backlog.groups import GROUPS
from bot.backlog.spool import Spool
from bot.backlog.summary import finding, link_to, name_of, revisions_tried
from bot.comment.escaping import printable
from bot.comment.run_table import OUTCOMES, run_table, telling_run

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_CHARACTERS = 6000


def page(name: str, spool: Spool, caveats: Sequence[str]) -> Iterator[str]:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    def cleaned(value: object) -> object:
        return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    jinja = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=cleaned,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters["shortened"] = _shortened
    jinja.globals |= {
        each.__name__: each for each in (finding, link_to, name_of, revisions_tried, run_table, telling_run)
    }
    script, style = ((_TEMPLATES / file).read_text(encoding="utf-8") for file in ("page.js", "page.css"))
    return jinja.get_template("page.html").generate(
        name=name,
        caveats=caveats,
        made=datetime.now(UTC),
        groups=GROUPS,
        outcomes=OUTCOMES,
        totals=spool.totals(),
        entries=spool.entries,
        script=Markup(script),
        style=Markup(style),
        # Should some text ever get past the escaping, it can still neither run nor load anything.
        policy=f"default-src 'none'; base-uri 'none'; script-src {_hash(script)}; style-src {_hash(style)}",
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _shortened(text: str) -> str:
    # Masking comes before the cut, which could otherwise leave a token that is no longer recognised.
    text, half = printable(text).strip("\n"), _MOST_CHARACTERS // 2
    if len(text) <= _MOST_CHARACTERS:
        return text
    return f"{text[:half]}\n[... {len(text) - _MOST_CHARACTERS:,} characters left out ...]\n{text[-half:]}"
