import gzip
import json
from datetime import UTC, datetime

import pytest

from bot.sources.files import MAX_CHARACTERS, read_history, read_issues
from classifiers.errors import TriageError
from classifiers.issue import Issue

TITLE = "Café’s “sum” is off"  # noqa: RUF001
BODY = "It costs 5 € a run.\n\n```python\nprint(1)\n```"
TEXT = f"# {TITLE}\n\n{BODY}\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_issues(str(path)))

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_text_file_reads_the_same_however_it_was_saved(read, encoding, newline):
    assert read("issue.md", TEXT.replace("\n", newline).encode(encoding)) == [Issue(title=TITLE, body=BODY)]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_json_lines_read_the_same_however_they_were_saved(read, encoding, zipped):
    data = ((json.dumps({"title": TITLE, "body": BODY}, ensure_ascii=False) + "\r\n\r\n") * 2).encode(encoding)
    issues = read("all.jsonl.gz", gzip.compress(data)) if zipped else read("all.jsonl", data)
    assert issues == [Issue(title=TITLE, body=BODY)] * 2


def test_a_stray_zero_byte_does_not_make_a_file_binary(read):
    assert read("issue.txt", "Crash\nThe log ends in\0 the middle.")[0].title == "Crash"


def test_only_the_reporters_comments_are_kept(read):
    [issue] = read("thread.txt", "Crash\n\n[kim]\n\nIt dies.\n\n[lee]\n\nTry jax 0.9.0?\n\n[kim]\n\nI have 0.8.1.")
    assert issue == Issue(title="Crash", body="It dies.", follow_ups=("I have 0.8.1.",))


@pytest.mark.parametrize(
    "body", ["A\n\n[EDIT]\n\nB", "I get\n\n[nan]\n\nback", "```toml\n\n[project]\n\n```", "See\n[docs]\nthere"]
)
def test_brackets_in_the_text_are_not_a_commenters_name(read, body):
    assert read("issue.md", f"Title\n{body}")[0].body == body


def test_a_webhook_payload_with_a_null_body(read):
    record = {"title": "T", "body": None, "number": 4, "created_at": "2026-01-02", "labels": [{"name": "bug"}]}
    assert read("event.json", json.dumps({"action": "opened", "issue": {**record, "comments": 3}})) == [
        Issue(title="T", number=4, created_at=datetime(2026, 1, 2, tzinfo=UTC), labels=("bug",))
    ]


@pytest.mark.parametrize(
    ("fields", "name"),
    [({"type": {"name": "Bug"}}, "Bug"), ({"issueType": {"name": "Task"}}, "Task"), ({"type": "issue"}, None)],
)
def test_an_issues_type_is_read_as_github_writes_it(read, fields, name):
    assert read("issue.json", json.dumps({"title": "T"} | fields))[0].type == name


def test_labels_lose_their_padding_and_a_time_is_in_utc(read):
    [issue] = read("issue.json", '{"title": "T", "labels": [" bug "], "created_at": "2026-02-01T01:00:00+05:30"}')
    assert (issue.labels, issue.created_at.date().isoformat()) == (("bug",), "2026-01-31")


def test_a_history_may_be_a_list_or_lines_under_any_name(tmp_path):
    (path := tmp_path / "history.json").write_text('[\n{"title": "A"},\n{"title": "B"}\n]')
    listed = list(read_history(path))
    path.write_text('{"title": "A"}\n{"title": "B"}')
    assert listed == list(read_history(path)) == [Issue(title="A"), Issue(title="B")]


def test_the_output_of_the_gh_command(read):
    posts = [{"author": {"login": "lee"}, "body": "Version?"}, {"author": {"login": "kim"}, "body": "0.8.1"}]
    record = {"title": "T", "body": "B", "author": {"login": "kim"}, "comments": posts}
    assert read("list.json", json.dumps([record, record])) == [Issue(title="T", body="B", follow_ups=("0.8.1",))] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        pytest.param('{"title": "cut', "line 2 is not valid JSON", id="cut"),
        pytest.param("[1]", "line 2 is not an issue", id="list"),
        pytest.param('{"title": "T", "number": "four"}', "line 2 has a bad `number`", id="number"),
        pytest.param('{"title": "T", "body": 5}', "line 2 has a bad `body`", id="body"),
        pytest.param('{"title": "T", "created_at": "9999-12-31T00:00:00Z"}', "bad `created_at`, '9999", id="late"),
        pytest.param('{"title": "T", "created_at": "0001-01-01T00:00:00+02:00"}', "from 1980 to", id="early"),
        pytest.param('{"title": "T", "created_at": 20260131}', "as 2026-01-31", id="not-seconds"),
        pytest.param("[" * 100_000, "line 2 is not valid JSON", id="deep"),
        pytest.param(json.dumps({"body": "x" * (MAX_CHARACTERS + 1)}), "line 2 is too long", id="long"),
        pytest.param("x" * (17 * MAX_CHARACTERS), "line 2 is too long", id="huge"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_are_read(read, line, cause):
    first, error, last = read("all.jsonl", f'{{"title": "A"}}\n{line}\n{{"title": "B"}}')
    assert (first.title, last.title) == ("A", "B")
    assert isinstance(error, TriageError)
    assert cause in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.md", b" \n", "empty.md is empty"),
        ("empty.jsonl", b"\n", "holds no issues"),
        ("shot.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "is binary"),
        ("cut.jsonl.gz", gzip.compress(b'{"title": "A"}\n' * 50, mtime=0)[:30], "damaged or incomplete gzip"),
        ("two.json", b'{"title": "A"}\n{"title": "B"}', "line 2, column 1"),
        ("list.jsonl", b'[\n  {"title": "A"}\n]', "one JSON list.*end its name in .json"),
        ("push.json", b'{"ref": "main"}', "is not an issue"),
        pytest.param("long.md", b"x" * (MAX_CHARACTERS + 1), "up to 1,000,000 characters", id="long"),
        pytest.param("bomb.md.gz", gzip.compress(b"x" * 20 * MAX_CHARACTERS), "is too long", id="bomb"),
    ],
)
def test_a_bad_file_names_its_cause(read, name, content, cause):
    with pytest.raises(TriageError, match=cause):
        read(name, content)


def test_a_list_may_be_longer_than_any_one_issue(read):
    assert read("all.json", json.dumps([{"body": "x" * 3000}] * 3000)) == [Issue(body="x" * 3000)] * 3000


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(TriageError, match=r"gone\.md cannot be read: No such file"):
        list(read_issues(str(tmp_path / "gone.md")))
    with pytest.raises(TriageError, match="Is a directory"):
        list(read_issues(str(tmp_path)))
