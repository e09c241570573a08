import pytest

from bot.policy.loading import parse_policy
from bot.policy.model import Policy
from classifiers.errors import TriageError
from repro_runner.job import Limits


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "\ufeffversion: 1\r\nrun:\r\n  # who: everyone\r\n"])
def test_an_empty_file_is_the_default_policy(text):
    assert parse_policy(text) == Policy()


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
        pytest.param("[" * 5000, "is not valid YAML", id="deep"),
        pytest.param("#" * 200_000, "is longer than", id="long"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_line(text, message):
    with pytest.raises(TriageError, match=message):
        parse_policy(text)
