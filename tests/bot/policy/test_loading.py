import pytest

from bot.policy.loading import PolicyError, parse_policy
from bot.policy.model import Policy
from classifiers.errors import TriageError
from repro_runner.job import Limits


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "\ufeffversion: 1\r\nrun:\r\n  # who: everyone\r\n"])
def test_an_empty_file_is_the_default_policy(text):
    assert parse_policy(text) == Policy()


@pytest.mark.parametrize(
    "text", ['version: "1"', "run:\n  limits:\n    # memory_mb: 1\n  bisect:", "project:\n  build:\n    requires:"]
)
def test_a_quoted_version_and_an_empty_key_at_any_depth_change_nothing(text):
    assert parse_policy(text).model_dump() == Policy().model_dump()


def test_an_empty_key_of_a_signature_is_not_set():
    assert parse_policy("signatures:\n  - id: own\n    title:\n    patterns: [x]").signatures[0].title == ""


def test_every_mistake_is_named_once():
    text = """colour: red
run: {who: all}
labels:
  hang: [x]
  'triage: own': mine
signatures: [{id: own, patterns: ['(']}]
mode: comment
mode: comment"""
    with pytest.raises(PolicyError, match=r"line 1: `colour`: unknown key .*names more") as raised:
        parse_policy(text)
    assert [each.split()[2] for each in raised.value.mistakes] == ["1:", "2:", "4:", "4:", "6:", "8:"]


def test_labels_are_renamed_or_turned_off():
    policy = parse_policy('labels:\n  "triage: segfault": crash\n  "triage: needs repro": false\n')
    assert policy.labels == {"triage: segfault": "crash", "triage: needs repro": False}


def test_a_repository_can_only_tighten_the_operators_limits():
    wanted = parse_policy("run:\n  limits: {run_seconds: 30, memory_mb: 999999}").run.limits
    operator = Limits(run_seconds=600, memory_mb=4096, disk_mb=50_000)
    assert operator.tightened(wanted) == Limits(run_seconds=30, memory_mb=4096, disk_mb=50_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 1\nmode: quiet", r"line 2: `mode`: Input should be 'comment', 'label-only' or 'dry-run'"),
        ("run:\n  bisect: true\n  woh: everyone", r"line 3: `run.woh`: unknown key; did you mean `who`\?"),
        ("bisect: true", r"line 1: `bisect`: unknown key in this place"),
        ("run:\n  limits:\n    run_seconds: 0", r"line 3: `run.limits.run_seconds`: .* greater than 0"),
        ('labels:\n  "triage: segfualt": x', r"line 2: .* did you mean `triage: segfault`\?"),
        ('labels:\n  "triage: hang": [x]', r"line 2: `labels.triage: hang`: expected a label name"),
        ("signatures:\n  - id: own\n    title: Own\n    patterns: ['(']", r"line 4: `signatures.0.patterns"),
        ("signatures:\n  - id: own", r"line 2: `signatures.0.patterns`: Field required"),
        ("mode: comment\nmode: dry-run", r"line 2: `mode` is set twice"),
        ("version: 2", r"line 1: `version`: .*upgrade"),
        ("run:\n\twho: everyone", r"line 2: found character"),
        ("a: &a [1]\nb: [*a, *a]", r"line 2: aliases"),
        ("- mode", r"line 1: expected `key: value` lines"),
        ("mode: !!python/name:os.system", r"line 1: could not determine a constructor"),
        ("mode: !!bool perhaps", r"line 1: `perhaps` is not a valid bool"),
        ("version: 1\nmode: !!timestamp soon", r"line 2: `soon` is not a valid timestamp"),
        ("mode: !!float ''", r"line 1: `` is not a valid float"),
        ("mode: 2026-13-45", r"line 1: `2026-13-45` is not a valid timestamp"),
        ("mode: !own x", r"line 1: could not determine a constructor for the tag '!own'"),
        ('mode: "\\UFFFFFFFF"', "out of range"),
        ("version: 1\nmode: \x1b", r"line 2: the character U\+001B"),
        ('"\\e[2J": 1', r"line 1: `\\x1b\[2J`: unknown key"),
        ('version: "2"', r"line 1: `version`: .*upgrade"),
        pytest.param("[" * 40_000, "line 1: it is nested too deeply", id="deep"),
        pytest.param("#" * 200_000, "is longer than", id="long"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_line(text, message):
    with pytest.raises(TriageError, match=message):
        parse_policy(text)
