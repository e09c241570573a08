import time

import pytest

from bot.triage.links import refresh_links
from bot.triage.state import IssueState
from classifiers.issue import Issue
from tests.support.linked_files import GIST, GIST_PATH, gist_of

SCRIPT = "import jax\nprint(jax.numpy.ones(2))\n"
ISSUE = Issue(body=f"My repro: {GIST}")


def scripts(state, was_edited=False):
    refresh_links(state, ISSUE, was_edited=was_edited, asked=False)
    return [each.text for each in state.attachments]


@pytest.mark.parametrize(("status", "is_kept"), [(403, True), (429, True), (503, True), (404, False)])
def test_a_follow_up_drops_the_script_only_if_the_gist_is_gone(link_server, status, is_kept):
    state, link_server.replies[GIST_PATH] = IssueState(), gist_of({"a.py": SCRIPT})
    assert scripts(state, was_edited=True) == [SCRIPT]
    link_server.replies[GIST_PATH] = status, {}, b""
    assert scripts(state, was_edited=True) == [SCRIPT] * is_kept
    assert bool(state.links_due_at) == is_kept


def test_a_link_out_of_reach_is_tried_again_when_it_is_due(link_server):
    state, link_server.replies[GIST_PATH] = IssueState(), (403, {}, b"")
    assert scripts(state, was_edited=True) == []
    state.links_due_at, link_server.replies[GIST_PATH] = time.time() + 3600, gist_of({"a.py": SCRIPT})
    assert scripts(state) == []
    state.links_due_at = 0
    assert (scripts(state), state.links_due_at) == ([SCRIPT], None)


def test_the_tries_end(link_server):
    state, link_server.replies[GIST_PATH] = IssueState(), (503, {}, b"")
    scripts(state, was_edited=True)
    while state.links_due_at:
        state.links_due_at = 0
        scripts(state)
    assert len(link_server.requests) == 5
