"""Recovers the reporter's script. Every change to it is disclosed, and no logic or input is ever made up."""

import sys
from collections.abc import Sequence
from itertools import islice

from classifiers.facts import Repro
from classifiers.issue import Attachment
from classifiers.repro.attached import attached_snippets
from classifiers.repro.choice import choose_script, every_script
from classifiers.repro.commands import command_variables
from classifiers.repro.inline import inline_snippets
from classifiers.repro.links import script_links
from classifiers.repro.names import read_names
from classifiers.repro.script import build_script
from classifiers.repro.snippets import find_snippets
from classifiers.text.blocks import Document
from classifiers.text.python import parse

_MAX_INLINE = 2


def recover_repro(document: Document, attachments: Sequence[Attachment] = ()) -> Repro:
    issue_text = f"{document.title}\n{document.text}"
    repro = choose_script(find_snippets(document.blocks), issue_text)
    if not repro.can_run:
        links = script_links(document.blocks)
        if attached := _best_attached(attachments, issue_text):
            repro = attached.model_copy(update={"links": links})
        elif links:
            return repro.model_copy(update={"status": "external", "links": links})
    variables = command_variables(document.blocks) if repro.code else {}
    return repro.model_copy(update={"variables": variables}) if variables else repro


def other_repros(document: Document) -> list[Repro]:
    """Whatever else in the issue could be the script, whole or not, the likeliest first."""
    issue_text = f"{document.title}\n{document.text}"
    found = every_script(find_snippets(document.blocks), issue_text)
    inline = islice(inline_snippets(document.blocks), _MAX_INLINE)
    found = found or [build_script([snippet], {}, issue_text) for snippet in inline]
    variables = command_variables(document.blocks)
    return [repro.but(variables=variables) for repro in found]


def supplied_repro(code: str, document: Document) -> Repro:
    """A maintainer's script, which is run as it stands."""
    tree = parse(code)
    names = read_names(tree) if tree else None
    modules = sorted(name for name in names.modules - sys.stdlib_module_names if name.isidentifier()) if names else ()
    variables = command_variables(document.blocks)
    return Repro(status="runnable", code=code, modules=tuple(modules), variables=variables, origin="maintainer")


def _best_attached(attachments: Sequence[Attachment], issue_text: str) -> Repro | None:
    """The first file that can run, those that are named as a repro or in the issue before the others."""
    fragment = None
    for attachment in sorted(attachments, key=lambda item: (not _is_named_repro(item), item.name not in issue_text)):
        if snippets := attached_snippets(attachment):
            repro = build_script(snippets, {}, issue_text)
            if repro.can_run:
                return repro
            fragment = fragment or repro
    return fragment


def _is_named_repro(attachment: Attachment) -> bool:
    return any(word in attachment.name.lower() for word in ("repro", "minimal", "mwe", "bug"))
