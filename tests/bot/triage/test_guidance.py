from datetime import UTC, datetime

import pytest

from bot.policy.loading import parse_policy
from bot.policy.model import Policy
from bot.triage.arguments import guided_by, unused
from bot.triage.commands import Command, find_arguments, find_scripts, find_verbs
from bot.triage.guidance import Guidance, read_guidance
from bot.triage.visit import Visit
from classifiers.errors import TriageError
from classifiers.issue import Issue

FAILING = "```python\nimport jax\njax.numpy.ones(2).fold()\n```\n\n```\nKeyError: 'fold'\n```\n\n"


def command(comment):
    return Command(
        comment_id=1,
        login="maintainer",
        verbs=find_verbs(comment),
        written_at=datetime.now(UTC),
        issue_text="",
        issue_updated_at=None,
        comment_count=1,
        arguments=find_arguments(comment),
        scripts=find_scripts(comment),
    )


@pytest.mark.parametrize(
    ("package", "script", "refs", "complaint"),
    [
        ("../jax", None, [], "not the name of a package"),
        (None, " \n", [], "is empty"),
        (None, "import jax\nprint(", [], "not valid Python at line 2"),
        (None, None, ["1.0"] * 5, "At most 4"),
    ],
)
def test_bad_guidance_names_its_cause(package, script, refs, complaint):
    with pytest.raises(TriageError, match=complaint):
        read_guidance(package, script, refs)


def test_a_search_keeps_the_maintainers_script_and_a_plain_run_drops_it():
    given = guided_by(command("/triage run jax == 0.9.2\n```py\nassert False\n```"), Guidance())
    assert (given.script, list(map(str, given.refs))) == ("assert False\n", ["jax==0.9.2"])
    assert guided_by(command("/triage bisect"), given) == given
    assert guided_by(command("/triage run"), given) == Guidance()


@pytest.mark.parametrize(
    ("comment", "remark"),
    [
        ("/triage run again", "`again` was not used"),
        ("/triage accept 0.9.2", "`0.9.2` was not used"),
        ("/triage run\n```\nIt fails here\n```\n", "not valid Python at line 1"),
        ("/triage run\n```\na = 1\n```\n```\nb = 2\n```\n", "Only the first"),
    ],
)
def test_no_argument_is_dropped_in_silence(comment, remark):
    assert remark in " ".join(unused(command(comment)))


def test_a_command_can_name_commits_and_branches():
    refs = guided_by(command("/triage run main 1c9b23c branch=fix/pad 0.9.2"), Guidance()).refs
    assert [(ref.version, ref.is_git) for ref in refs] == [
        ("main", True),
        ("1c9b23c", True),
        ("fix/pad", True),
        ("0.9.2", False),
    ]


def test_quoted_code_and_other_languages_are_no_script():
    assert find_scripts("/triage run\n\n> ```python\n> import os\n> ```\n\n```sh\nls\n```") == ()


def test_the_package_is_the_named_one_or_else_the_published_one_that_the_issue_concerns():
    def package(body, policy=Policy(), **given):  # noqa: B008
        return Visit.read(Issue(body=body), policy, **given).reading.package

    named = parse_policy("project:\n  package: My_Lib")
    assert package(FAILING, named, published="other") == "my-lib"
    assert package(FAILING, named, guidance=Guidance(package="flax")) == "flax"
    assert package(FAILING, published="flax") == "flax"
    assert package(FAILING, published="my-app") is None
    assert package("import my_app", published="my-app") == "my-app"


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"body": FAILING + "Would it be possible to look into this?"}, "bug"),
        ({"body": FAILING, "labels": ("type: feature request",)}, "feature"),
        ({"body": "It would be nice to have a fold.", "labels": ("00 - Bug", "docs")}, "bug"),
        ({"body": FAILING, "labels": ("bug",), "type": "Feature"}, "feature"),
        ({"body": FAILING, "labels": ("question", "enhancement", "not a bug")}, "bug"),
    ],
)
def test_a_maintainers_word_settles_the_kind_and_politeness_does_not(fields, kind):
    assert Visit.read(Issue(title="fold", **fields), Policy()).reading.kind == kind
