import re

import pytest

from classifiers.data_files import load_data
from classifiers.signatures import patterns
from classifiers.signatures.catalog import load_catalog
from classifiers.signatures.matching import signatures_in_log
from classifiers.signatures.patterns import language, shared

CATALOG = load_catalog()
IDS = [entry.id for entry in CATALOG]
GPU_ONLY = {
    "driver-too-old",
    "unsupported-gpu-arch",
    "cuda-library-missing",
    "illegal-memory-access",
    "cudnn-plan-failure",
    "cuda-library-init",
    "gpu-not-detected",
    "nccl-failure",
}
FIELDS = {"id", "title", "advice", "needs", "causes", "hides", "in_passing", "intended", "is_symptom"}
FIELDS |= {"messages", "descriptions", "unless", "hint", "case"}
each_entry = pytest.mark.parametrize("entry", CATALOG, ids=IDS)


def test_entries_are_well_formed():
    assert len(set(IDS)) == len(IDS)
    for fields in load_data(patterns.__file__, "catalog")["signature"]:
        assert fields.keys() <= FIELDS
    for entry in CATALOG:
        assert entry.causes | entry.hides <= set(IDS)
        assert all(IDS.index(consequence) > IDS.index(entry.id) for consequence in entry.causes)


@each_entry
def test_patterns_compile_and_none_matches_every_issue(entry):
    compiled = [entry.messages, entry.descriptions, entry.unless, entry.intended]
    for hint in entry.hints:
        assert bool(hint.message) != bool(hint.description)
        compiled += [hint.message, hint.description, *map(shared, hint.given + hint.unless)]
    for case in entry.cases:
        compiled += [case.when, case.tried]
    # The second text is what makes a whole list compile.
    for text in (b"\nhello there\n", b"\ngood morning\n"):
        assert not any(pattern.occur(text) for pattern in compiled)


def test_topics_belong_to_signatures_and_no_clue_matches_every_issue():
    for name, topic in load_data(patterns.__file__, "topics").items():
        assert name in IDS
        assert topic.keys() <= {"subject", "clues", "unless"}
        for pattern in (topic["subject"], *topic["clues"]):
            assert not any(map(shared(pattern).occur, (b"hello there", b"good morning")))


def test_shared_lists_compile_and_none_matches_every_sentence():
    for name in load_data(patterns.__file__, "language").keys() - {"terms"}:
        assert not any(map(language(name).occur, (b"hello there ", b"good morning ")))


@each_entry
def test_advice_is_short(entry):
    for advice in (entry.advice, *(case.advice for case in entry.cases)):
        assert advice.endswith(".")
        assert len(re.findall(r"\. [A-Z`]", advice)) <= 1, advice


@each_entry
def test_advice_for_jax_or_a_gpu_is_given_only_there(entry):
    general = [(entry.advice, frozenset(), False)]
    for advice, about, conditional in general + [(case.advice, case.about, bool(case.when)) for case in entry.cases]:
        if re.search(r"(?i)jax|XLA_PYTHON", advice):
            assert "jax" in about, advice
        # A case may also be tied to a GPU by the message that it answers.
        if re.search(r"GPU|CUDA|nvidia", advice) and entry.id not in GPU_ONLY:
            assert "gpu" in about or conditional, advice


@pytest.mark.parametrize(
    ("log", "ids"),
    [
        ("", ()),
        ("An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.", ()),
        ("the loss is nan and the job hangs", ()),
        ("Fatal Python error: Segmentation fault", ("segfault",)),
        ("Check failed: ok()\nCUDA_ERROR_ILLEGAL_ADDRESS", ("illegal-memory-access",)),
        (
            "DNN library initialization failed.\nLoaded runtime CuDNN library: 9.1.0",
            ("version-mismatch", "cuda-library-init"),
        ),
    ],
)
def test_a_log_shows_only_messages_with_the_cause_first(log, ids):
    assert signatures_in_log(log) == ids


@pytest.mark.parametrize(
    ("line", "signature"),
    [
        ("RuntimeError: Library libcufft.so.11 is not found or cannot be loaded", "cuda-library-missing"),
        ("ld: cannot find -lcudart", "cuda-library-missing"),
        ("ImportError: jaxlib/utils.so: undefined symbol: _ZN4absl", "version-mismatch"),
        ("UnimplementedError: DNN library is not found.", "cuda-library-init"),
        ("nvrtc: error: invalid value for --gpu-architecture (-arch)", "unsupported-gpu-arch"),
        ("LLVM ERROR: Unable to allocate section memory!", "out-of-memory"),
        ("CUDA error: device-side assert triggered", "illegal-memory-access"),
        ("Error invoking NCCL: invalid usage", "nccl-failure"),
        ("TraceContextError: Cannot mutate BatchStat from a different trace level", "tracer-error"),
        ("outputs must have identical types, got float32[2] and float32[5]", "shape-mismatch"),
        ("INTERNAL: ptxas exited with non-zero error code 139", "compiler-crash"),
        ("DEADLINE_EXCEEDED: Barrier timed out.", "hang"),
        ("nothing provides __glibc needed by jaxlib", "install-failure"),
    ],
)
def test_rarer_members_of_a_family_of_messages(line, signature):
    assert signatures_in_log(line) == (signature,)
