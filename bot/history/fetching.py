"""Brings a repository's stored issues up to date from GitHub."""

from datetime import datetime, timedelta

from bot.github.client import GitHub, repo_path
from bot.github.errors import FinalError
from bot.github.models import RemoteIssue, RemoteLabel
from bot.history import forms
from bot.history.progress import CountedProgress
from bot.history.store import HistoryStore, PastIssue


def as_record(remote: RemoteIssue) -> PastIssue:
    return PastIssue(remote.to_issue(), "closed" if remote.state == "closed" else "open", remote.updated_at)


def fetch_history(github: GitHub, repo: str, store: HistoryStore, progress: CountedProgress) -> None:
    labels = [label.name for label in github.transport.each(RemoteLabel, f"{repo_path(repo)}/labels")]
    if not set(store.note("labels") or ()) <= set(labels):
        # Renaming or deleting a label changes its issues without marking them as updated.
        store.set_note("fetched until", None)
    store.set_note("labels", labels)
    store.set_note("form labels", sorted(forms.form_labels(_forms_of(github, repo))))
    fetched: set[int] = set()
    while _fetch_next(github, repo, store, fetched):
        progress("Fetching issues", len(fetched), None)


def _forms_of(github: GitHub, repo: str) -> dict[str, str]:
    """A repository with none of its own is given those of its owner's `.github` repository."""
    if own := github.read_folder(repo, forms.FOLDER, forms.SUFFIXES):
        return own
    try:
        return github.read_folder(f"{repo.partition('/')[0]}/.github", forms.FOLDER, forms.SUFFIXES)
    except FinalError:  # A token can be confined to one repository.
        return {}


def _fetch_next(github: GitHub, repo: str, store: HistoryStore, fetched: set[int]) -> bool:
    """Stores pages until one reaches past the bookmark, and moves it. Says whether there may be more.

    Each page is asked for by time, not by number: an issue that is updated meanwhile moves to the end of the
    listing, and would push another across a page's border unseen.
    """
    bookmark = store.note("fetched until")
    since = datetime.fromisoformat(bookmark) if bookmark else None
    # A second earlier, as other issues may share the bookmark's own second.
    for page in github.issue_pages(repo, since=since - timedelta(seconds=1) if since else None):
        store.put(map(as_record, page))
        fetched.update(remote.number for remote in page)
        newest = max((remote.updated_at for remote in page if remote.updated_at), default=None)
        if newest and (since is None or newest > since):
            store.set_note("fetched until", newest.isoformat())
            return True
    return False
