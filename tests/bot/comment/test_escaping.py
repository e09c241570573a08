"""Renders what `escaping` makes with a real Markdown parser, and looks for anything live in the result."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.comment.escaping import block, cell, code, prose
from bot.comment.secrets import mask_secrets

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# What GitHub makes live in plain text after rendering: mentions, references, bare links, emoji and mathematics.
LIVE_ON_GITHUB = re.compile(r"@\w|#\d|gh-\d|://|www\.|:\w+:|\$", re.IGNORECASE)
PIECES = [
    *("@octocat", "@acme/team", "#12", "acme/widgets#3", "GH-7", "https://example.com", "www.example.com", "a@b.org"),
    *("[x](y)", "![x](y)", "<img src=x>", "</details>", "<!--", "&#64;octocat", ":tada:", "$x$", "[^1]", "[a]: b"),
    *("`", "``", "```", "~~~", "\\", "*", "**", "_", "__", "~~", "|", "(", ")", ".", '"', "#", ">", "-", "="),
    *("\n", "\n\n", "\r", " ", "    ", "\u202e", "\u2028", "\x1b[31m", "\0", "word", "a_b"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def assert_inert(inline):
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    assert not LIVE_ON_GITHUB.search(" ".join(child.content for child in inline.children if child.type == "text"))


@settings(max_examples=1000)
@given(hostile, st.sampled_from([prose, code]))
def test_inline_text_stays_text(text, escape):
    opening, inline, _ = MARKDOWN.parse(f"Before {escape(text)} after")
    assert opening.type == "paragraph_open"
    assert_inert(inline)


@settings(max_examples=300)
@given(hostile)
def test_a_cell_stays_one_cell(text):
    cells = [token for token in MARKDOWN.parse(f"| a | b |\n|---|---|\n| {cell(text)} | last |") if token.children]
    assert cells[-1].content == "last"
    assert_inert(cells[-2])


@settings(max_examples=300)
@given(hostile)
def test_a_block_cannot_be_left(text):
    tokens = MARKDOWN.parse(f"{block(text)}\n\nafter")
    assert [token.type for token in tokens] == ["fence", "paragraph_open", "inline", "paragraph_close"]


def test_ordinary_sentences_are_left_alone():
    sentence = "Reproduced on jax 0.10.2 (CPU); the reporter's `f(x)` needs num_heads, and 3/4 fail: why?"
    assert prose(sentence) == sentence


def test_a_long_block_keeps_both_ends():
    shown = block("start" + "x" * 10_000 + "end", limit=300)
    assert len(shown) < 400
    assert re.search(r"(?s)start.*9,708 characters left out.*end", shown)


FILLER = "Zx81" * 9


@pytest.mark.parametrize(
    "line",
    [
        *(f"using {prefix}{FILLER} now" for prefix in ("ghp_", "ghs_12_", "github_pat_", "hf_", "sk-proj-", "xoxb-")),
        f"ghs_1_eyJhbGciOi.{FILLER}.{FILLER}",
        f"git clone https://kim:{FILLER}@example.com/x.git",
        f"Authorization: Bearer {FILLER}",
        f"WANDB_API_KEY={FILLER}",
        f'login(token="{FILLER}")',
        f"https://example.com/file?X-Amz-Signature={FILLER}&x=1",
        "password = 'Zx81!?'",
        f"-----BEGIN RSA PRIVATE KEY-----\n{FILLER}\n{FILLER}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_are_masked(line):
    for shown in (code(line), prose(line), block(line)):
        assert "Zx81" not in shown
        assert "[masked]" in shown


@pytest.mark.parametrize(
    "line",
    [
        "key = jax.random.PRNGKey(1234567890123456)",
        "token = create_token_for_layer2(x)",
        "pad_token = tokenizer_version_2.eos_token",
        "from huggingface_hub import hf_hub_download",
        "mask-is-applied-to-every-attention-head",
        "commit 3f2a9c41d07be5586a1c90e2b7d4f6a8c3e1b5d7",
    ],
)
def test_code_is_not_mistaken_for_a_credential(line):
    assert mask_secrets(line) == line
