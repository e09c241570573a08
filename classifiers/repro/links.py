"""Finds the links behind which a reporter has put the script."""

from collections.abc import Sequence

from classifiers.text.blocks import Block
from classifiers.text.lazy_regex import Pattern

_MAX_LINKS = 5
_URL = Pattern(r"https?://[\w.-]{1,100}+/[^\s<>\"'`()\[\]{}|\\^\u3000-\uffff]{1,500}+")
_NOTEBOOK_OR_GIST = Pattern(
    r"https?://(?:gist\.github(?:usercontent)?\.com/|colab\.(?:research|sandbox)\.google\.com/(?:drive|gist|github)/"
    r"|(?:www\.)?kaggle\.com/code/)"
)
_UPLOAD = Pattern(r"https://github\.com/(?:user-attachments|[\w.-]++/[\w.-]++)/files/\d++/")
_SOURCE = Pattern(
    r"https://(?:github\.com/[\w.-]++/[\w.-]++(?:/?$|/(?:tree|blob|raw)/)|raw\.githubusercontent\.com/|pastebin\.com/)"
)
_SCRIPT_NAME = Pattern(r"\.(?:py|ipynb)(?:\.txt)?$")
_OTHER_NAME = Pattern(r"\.(?:txt|log|md|rst|json|csv|ya?ml|png|jpe?g|pdf|cc|cpp|h|cu|sh|hlo|mlir|pb|npy|npz)$")
_LOG = Pattern(r"(?i)\.(?:txt|log)\b")
_OFFERED = Pattern(r"repro|\bmwe\b|minimal|test ?case|\b(?:my|full|complete|example|sample) (?:code|script|notebook)")
_CODE_WORDS = Pattern(r"repro|script|code\b|notebook|example|\bmwe\b")
_OUTPUT_WORDS = Pattern(r"\blogs?\b|output|trace|\bdump|\bhlo\b|environment")


def script_links(blocks: Sequence[Block]) -> tuple[str, ...]:
    links: dict[str, None] = {}
    for block in blocks:
        text = block.text
        for match in _URL().finditer(text) if block.kind != "code" and "://" in text else ():
            url = match[0].rstrip(".,;:!?*_")
            before = text[max(0, match.start() - 150) : match.start()].rstrip().rpartition("\n\n")[2]
            after = text[match.end() : match.end() + 60].partition("\n")[0]
            if _holds_script(url, _URL().sub("", f"{before} {after}").lower(), block.heading.lower()):
                links[url] = None
            if len(links) == _MAX_LINKS:
                return tuple(links)
    return tuple(links)


def links_to_files(blocks: Sequence[Block]) -> bool:
    """Whether the prose points to an upload or a repository to clone, which may hold what a script lacks."""
    urls = (match[0] for block in blocks if block.kind == "prose" for match in _URL().finditer(block.text))
    return any(url.rstrip(".,;:").endswith(".git") or (_UPLOAD().match(url) and not _LOG().search(url)) for url in urls)


def _holds_script(url: str, words: str, heading: str) -> bool:
    path = url.partition("#")[0].partition("?")[0]
    path = url.replace("-", ".") if "#file-" in url else path  # How a gist's link names one of its files.
    is_script = bool(_SCRIPT_NAME().search(path))
    if not is_script and _OTHER_NAME().search(path):
        return False
    if _NOTEBOOK_OR_GIST().match(url):
        # Issue forms link to a project's own example notebooks.
        is_stock = "/gist/" in url and "reference" in words
        return not is_stock and (is_script or bool(_CODE_WORDS().search(words)) or not _OUTPUT_WORDS().search(words))
    if _UPLOAD().match(url):
        return is_script or bool(_CODE_WORDS().search(f"{words} {path.lower().rpartition('/')[2]}"))
    # A link to some lines of a file points into the library, and forms link to their environment scripts.
    if _SOURCE().match(url) and "#L" not in url and "collect_env" not in url:
        return bool(_OFFERED().search(words)) or (is_script and "repro" in heading)
    return False
