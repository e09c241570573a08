"""A loopback server stands for every allowed host. No test asks any other."""

import pytest

from bot.sources.attachments import MAX_BYTES, MAX_FILES, MAX_LINKS, MAX_REDIRECTS, fetch_attachments
from classifiers.issue import Issue
from classifiers.repro.recover import recover_repro
from classifiers.text.blocks import split_issue
from tests.support.linked_files import GIST, GIST_PATH, gist_of

SCRIPT = "import jax\nprint(jax.numpy.ones(2))\n"
UPLOAD = "https://github.com/user-attachments/files/1/repro.py"
UPLOAD_PATH = "/github.com/user-attachments/files/1/repro.py"


@pytest.fixture
def server(link_server):
    return link_server


def fetch(server, text, **options):
    issue = Issue(body=f"My repro: {text}")
    return issue.but(attachments=fetch_attachments(issue, **options).attachments)


def repro_of(issue):
    return recover_repro(split_issue(issue), issue.attachments)


@pytest.mark.parametrize("link", [GIST, "https://colab.research.google.com/gist/someone/0123456789abcdef/a.ipynb"])
def test_gist_gives_its_script(server, link):
    server.replies[GIST_PATH] = gist_of({"run.log": "words", "a.py": SCRIPT})
    issue = fetch(server, link)
    assert [attachment.name for attachment in issue.attachments] == ["a.py"]
    assert (repro_of(issue).status, repro_of(issue).code) == ("repaired", SCRIPT)


def test_file_in_a_repository_is_fetched_raw(server):
    server.replies["/raw.githubusercontent.com/a/b/main/c.py"] = 200, {}, SCRIPT.encode("utf-16")
    assert fetch(server, "https://github.com/a/b/blob/main/c.py").attachments[0].text == SCRIPT


def test_redirect_between_allowed_hosts_is_followed_without_credentials(server, monkeypatch, tmp_path):
    netrc = tmp_path / "netrc"
    netrc.write_text("default login someone password secret\n")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    # The redirect's body never ends, so it must not be read.
    server.replies[UPLOAD_PATH] = (
        302,
        {"Location": "https://objects.githubusercontent.com/a?b=1", "Set-Cookie": "a=b"},
        None,
    )
    server.replies["/objects.githubusercontent.com/a?b=1"] = 200, {}, SCRIPT.encode()
    assert fetch(server, UPLOAD).attachments[0].text == SCRIPT
    assert not any("Authorization" in headers or "Cookie" in headers for _, headers in server.requests)


@pytest.mark.parametrize(
    "location", ["http://{own}/a", "https://{own}/a", "https://github.com@{own}/a", "//{own}/a", "//["]
)
def test_redirect_to_any_other_host_is_refused(server, location):
    server.replies[UPLOAD_PATH] = 302, {"Location": location.format(own=f"127.0.0.1:{server.server_port}")}, b""
    server.replies["/a"] = 200, {}, SCRIPT.encode()
    assert not fetch(server, UPLOAD).attachments
    assert [path for path, _ in server.requests] == [UPLOAD_PATH]


def test_redirect_to_plain_http_is_refused(server):
    server.replies[UPLOAD_PATH] = 302, {"Location": "http://github.com/a"}, b""
    server.replies["/github.com/a"] = 200, {}, SCRIPT.encode()
    assert not fetch(server, UPLOAD).attachments


def test_redirects_are_capped(server):
    server.replies[UPLOAD_PATH] = 302, {"Location": UPLOAD}, b""
    assert not fetch(server, UPLOAD).attachments
    assert len(server.requests) == MAX_REDIRECTS + 1


@pytest.mark.parametrize(
    "reply",
    [
        (404, {}, b""),
        (200, {}, b"[1]"),
        (200, {}, b'{"files": {"a.py": {"content": 1}}}'),
        (200, {"Content-Length": "9"}, b"{"),
    ],
    ids=["missing", "no-gist", "no-text", "cut-off"],
)
def test_failed_fetch_leaves_the_script_external(server, reply):
    server.replies[GIST_PATH] = reply
    issue = fetch(server, GIST)
    assert (issue.attachments, repro_of(issue).status) == ((), "external")


def test_size_is_capped(server):
    for size, count in ((MAX_BYTES, 1), (MAX_BYTES + 1, 0)):
        server.replies[UPLOAD_PATH] = 200, {}, b"#" * size
        assert len(fetch(server, UPLOAD).attachments) == count


def test_time_is_capped(server):
    server.replies[UPLOAD_PATH] = 200, {}, None
    assert not fetch(server, UPLOAD, seconds=0.2).attachments


def test_links_and_files_are_capped(server):
    fetch(server, " ".join(f"{GIST}{number}" for number in range(9)))
    assert len(server.requests) == MAX_LINKS
    server.replies[GIST_PATH] = gist_of({f"{number}.py": SCRIPT for number in range(9)})
    assert len(fetch(server, GIST).attachments) == MAX_FILES


def test_nothing_is_fetched_for_an_issue_with_its_own_script(server):
    assert not fetch(server, f"{GIST}\n\n```python\n{SCRIPT}```").attachments
    assert not server.requests
