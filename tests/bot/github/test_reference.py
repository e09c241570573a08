import pytest

from bot.github.client import connect
from bot.github.reference import IssueRef, parse_reference
from bot.settings import Settings
from classifiers.errors import TriageError


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("acme/my.lib#12", None),
        ("https://github.com/acme/my.lib/issues/12", "https://github.com"),
        (" http://www.GitHub.com/acme/my.lib/issues/12/?x=1#issuecomment-3\n", "https://github.com"),
        ("github.com/acme/my.lib/issues/12", "https://github.com"),
        ("https://git.example.com:8443/acme/my.lib/issues/12", "https://git.example.com:8443"),
    ],
)
def test_references(text, origin):
    assert parse_reference(text) == IssueRef("acme/my.lib", 12, origin)


@pytest.mark.parametrize(
    "text",
    [
        "notes/issue.md",
        "acme/lib#0",
        "acme/..#1",
        "../lib#1",
        "https://github.com/acme/lib/pull/12",
        "https://github.com/acme/../issues/12",
        "https://github.com@example.com/acme/lib/issues/12",
    ],
)
def test_other_text_is_no_reference(text):
    assert parse_reference(text) is None


GHES = "https://git.example.com/api/v3"


@pytest.mark.parametrize(
    ("configured", "host", "api", "gets_token"),
    [
        (None, "https://github.com", "https://api.github.com", True),
        (None, "https://git.example.com", GHES, False),
        (None, "https://acme.ghe.com", "https://api.acme.ghe.com", False),
        (None, "https://github.com.example.com", "https://github.com.example.com/api/v3", False),
        (GHES, "https://git.example.com", GHES, True),
        (GHES, "http://git.example.com", GHES, True),
        (GHES, "https://git.example.com:444", "https://git.example.com:444/api/v3", False),
        (GHES, "https://github.com", "https://api.github.com", False),
        ("https://api.acme.ghe.com/", "https://acme.ghe.com", "https://api.acme.ghe.com", True),
        ("https://api.acme.ghe.com", "https://github.com", "https://api.github.com", False),
        ("https://proxy.example.com", "https://github.com", "https://proxy.example.com", True),
    ],
)
def test_the_token_goes_only_to_the_configured_api(configured, host, api, gets_token):
    settings = Settings(github_api_url=configured, github_token="secret")
    transport = connect(settings, parse_reference(f"{host}/acme/lib/issues/1")).transport
    assert (transport.api_url, transport.credentials is not None) == (api, gets_token)


def test_a_token_that_cannot_be_a_header_is_refused_without_being_shown():
    with pytest.raises(TriageError, match=r"^GITHUB_TOKEN holds characters that no token has\.$"):
        connect(Settings(github_token="sec\nret"))
