"""The page in Chromium, and the digest in a Markdown parser."""

import json

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from tests.support.browser import rendered
from tests.support.project import RAISES, WORKS, report

MARKUP = "</pre></script><script>document.title = 1</script><img src=x> `<b>` @someone | [a](b)"
TOKEN = "ghp_" + "a1B2" * 9
# The page's policy would stop a script of the test's, so it works from a frame around it.
TRIAGER = """<iframe src="page.html"></iframe><output></output><script>
const frame = document.querySelector("iframe"), seen = {};
const one = (selector) => frame.contentDocument.querySelector(selector);
const names = () => [...frame.contentDocument.querySelectorAll(".name")]
  .filter((name) => name.checkVisibility()).map((name) => name.textContent.trim()).join(" ");
function enter(selector, value, event) {
  one(selector).value = value;
  one(selector).dispatchEvent(new Event(event));
}
onload = () => {
  seen.all = names();
  seen.overflows = one("html").scrollWidth > one("html").clientWidth;
  seen.evidence = [one("table").checkVisibility(), (one("summary").click(), one("table").checkVisibility())];
  one("summary input").click();
  enter("#search", "STRIDE widget.work", "input");
  seen.searched = names();
  enter("#search", "", "input");
  one("button.not-a-bug").click();
  seen.grouped = names();
  enter("#sort", "oldest", "change");
  seen.sorted = names();
  frame.onload = () => {
    seen.reloaded = [names(), one("summary input").checked];
    document.querySelector("output").textContent = JSON.stringify(seen);
  };
  frame.contentWindow.location.reload();
};
</script><style>iframe { width: 360px }</style>"""


@pytest.fixture
def written(project, triage, save, tmp_path):
    project.release(RAISES, WORKS)
    script = f"import widget\nprint({MARKUP!r})\nwidget.work()"
    source = save(
        {"title": f"It fails {MARKUP}", "body": report(script, words=TOKEN), "labels": ["bug", MARKUP]}
        | {"html_url": "https://github.com/acme/widget/issues/1"},
        {"title": f"Feature request: {'wide' * 60}", "created_at": "2025-06-01", "html_url": "javascript:alert(1)"},
        {"title": "Feature request: add sizes", "created_at": "2024-06-01"},
    )
    triage("backlog", source, "--html", tmp_path / "page.html", "--markdown", tmp_path / "digest.md")
    return tmp_path


def test_reporters_text_stays_text(written):
    page = BeautifulSoup(rendered((written / "page.html").as_uri(), written), "html.parser")
    assert (page.title.text, page.select_one("#shown").text) == ("Backlog of issues.jsonl", "3 of 3")
    assert page.select_one(".title").text == f"It fails {MARKUP}"
    assert [MARKUP in each.text for each in page.select("#fixed pre")] == [True] * 3
    assert (len(page.select("script")), page.select("img, [src], details b")) == (1, [])
    assert [each["href"] for each in page.select("[href]")] == ["https://github.com/acme/widget/issues/1"]
    assert TOKEN not in str(page)
    assert [each.text for each in page.select(".strip .tried")] == ["✗ 1.0", "✓ 1.1"]
    assert [each["width"] for each in page.select("rect")] == ["50.0%", *["0.0%"] * 6, "100.0%"]

    markdown = MarkdownIt().enable("table").render((written / "digest.md").read_text())
    digest = BeautifulSoup(markdown, "html.parser")
    assert [each.text for each in digest.select("summary")] == ["Fixed: 1", "Not a bug: 2"]
    assert [each["href"] for each in digest.select("a")] == ["https://github.com/acme/widget/issues/1"]
    assert not digest.select("script, img, b")
    assert "@someone" in [each.text for each in digest.select("code")]


def test_a_triager_can_open_search_choose_sort_and_come_back(written):
    (driver := written / "triager.html").write_text(TRIAGER)
    dom = rendered(driver.as_uri(), written, "--allow-file-access-from-files", "--virtual-time-budget=5000")
    assert json.loads(BeautifulSoup(dom, "html.parser").output.text) == {
        "all": "#1 #2 #3",
        "overflows": False,
        "evidence": [False, True],
        "searched": "#1",
        "grouped": "#2 #3",
        "sorted": "#3 #2",
        "reloaded": ["#3 #2", True],
    }
