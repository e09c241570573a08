"""Real build backends from the real index, and builds that misbehave."""

import gc
import socket
import subprocess

import pytest

from repro_runner.job import Build, Job, Limits, Source
from repro_runner.lab import BuildError, EnvironmentSpec, RunRequest
from tests.support.lab import make_lab
from tests.support.reports import AS_OF
from tests.support.repository import BACKEND, PYPROJECT, GitRepository

MODULE = '"""Widgets."""\n__version__ = "2.0"\ndef work(): return 7\n'
REPORT = "import importlib.metadata, widget\nprint(widget.work(), importlib.metadata.version('widget'))"
EXTENSION = """
#include <Python.h>
static PyObject *work(PyObject *self, PyObject *none) { return PyLong_FromLong(NUMBER); }
static PyMethodDef methods[] = {{"work", work, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods};
PyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&module); }
"""


def pyproject(backend, *requires, rest='version = "2.0"'):
    system = f"[build-system]\nrequires = {list(requires)}\nbuild-backend = {backend!r}\n"
    return f'{system}[project]\nname = "widget"\ndescription = ""\n{rest}\n'


class Commits:
    def __init__(self, repository, lab, key=None, build=Build(), **limits):  # noqa: B008
        source = Source(key=key or str(repository.path), build=build)
        self.limits = Limits(**{"build_seconds": 120, "memory_mb": 2000, **limits})
        job = Job(script="", package="widget", source=source, as_of=AS_OF, limits=self.limits)
        self.lab, self.steps = lab.with_source(job, lambda: repository.path), []

    def build(self, sha, **details):
        wanted = EnvironmentSpec(("widget",), package="widget", commit=sha, ref="some", is_of_its_day=True, **details)
        return self.lab.build(wanted, self.steps.append)

    def output(self, built, script=REPORT):
        execution = self.lab.run(built, RunRequest(script, "cpu", self.limits))
        return execution.stdout.strip() or execution.stderr


@pytest.fixture
def repository(project):
    return project.repository


@pytest.fixture
def commits(repository, project):
    return Commits(repository, project.lab())


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": pyproject("setuptools.build_meta", "setuptools"), "src/widget/__init__.py": MODULE},
        {"pyproject.toml": pyproject("hatchling.build", "hatchling"), "widget/__init__.py": MODULE},
        {
            "pyproject.toml": pyproject("flit_core.buildapi", "flit_core", rest='dynamic = ["version"]'),
            "widget.py": MODULE,
        },
        {"setup.py": "import setuptools\nsetuptools.setup(name='widget', version='2.0')", "widget/__init__.py": MODULE},
    ],
    ids=["setuptools with src", "hatchling", "flit with one module", "setup.py"],
)
def test_a_pure_project_needs_no_configuration_and_its_other_commits_no_build(tmp_path, files):
    repository = GitRepository(tmp_path / "widget", files)
    first, commits = repository.commit(), Commits(repository, make_lab())
    (module,) = (name for name in files if files[name] == MODULE)
    second = repository.commit(files={module: MODULE.replace("7", "8")})
    built = commits.build(first)
    assert commits.output(built) == "7 2.0"
    assert commits.output(commits.build(second, beside=built, holds_the_rest=True)) == "8 2.0"
    assert sum(step.startswith("Building") for step in commits.steps) == 1


def test_a_version_is_taken_from_tags(tmp_path):
    rest = 'dynamic = ["version"]\n[tool.setuptools_scm]\nversion_file = "widget/_version.py"'
    files = {"pyproject.toml": pyproject("setuptools.build_meta", "setuptools", "setuptools-scm", rest=rest)}
    repository = GitRepository(tmp_path / "widget", files)
    code = "from ._version import version\ndef work(): return {}"
    tagged, later = repository.commit(code.format(1), tag="v3.4"), repository.commit(code.format(2))
    commits = Commits(repository, make_lab())
    assert commits.output(release := commits.build(tagged)) == "1 3.4"
    assert commits.build(later).version == f"3.5.dev1+g{later[:7]}"
    assert commits.output(commits.build(later, beside=release, holds_the_rest=True)) == "2 3.4"


def test_a_c_extension_is_compiled_for_each_commit_with_the_policys_help(tmp_path):
    setup = "from setuptools import *\nsetup(name='widget', version='1', packages=['widget'], ext_modules=[{}])"
    files = {"lib/setup.py": setup.format("Extension('widget._native', ['native.c'])")}
    repository = GitRepository(tmp_path / "widget", {**files, "lib/widget/__init__.py": "from ._native import work"})
    first, second = (
        repository.commit(files={"lib/native.c": EXTENSION.replace("NUMBER", it)}) for it in ("N", "N + 1")
    )
    commits = Commits(repository, make_lab(), build=Build(folder="lib", variables={"CFLAGS": "-DN=40"}))
    assert commits.output(built := commits.build(first)) == "40 1"
    assert commits.output(commits.build(second, beside=built, holds_the_rest=True)) == "41 1"


def test_a_backend_gets_the_tools_that_it_asks_for(repository, commits, project):
    project.index.add("tool", "1.0", "2024-01-01")
    asks = "def get_requires_for_build_wheel(settings): return ['tool']\n"
    backend = asks + BACKEND.replace("    needs =", "    import tool\n    needs =")
    assert commits.output(commits.build(repository.commit(MODULE, files={"backend.py": backend}))) == "7 0"


def test_a_commit_that_does_not_build_is_tried_once(repository, commits):
    sha = repository.commit(MODULE, files={"backend.py": "raise OSError('no compiler')"})
    for _ in range(2):
        with pytest.raises(BuildError, match="Its build fails: OSError: no compiler"):
            commits.build(sha)
    assert sum(step.startswith("Building") for step in commits.steps) == 1


def test_a_build_reaches_no_file_and_no_listener_of_the_host(repository, commits, tmp_path):
    (secret := tmp_path / "secret").write_text("key")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = f"""
import socket
def attempt(action):
    try:
        action()
        return "done"
    except OSError:
        return "refused"
seen = [
    attempt(lambda: open({str(secret)!r}).read()),
    attempt(lambda: open({str(tmp_path / "planted")!r}, "w")),
    attempt(lambda: open("/source/backend.py", "a")),
    attempt(lambda: socket.create_connection({listener.getsockname()}, 2)),
    attempt(lambda: open("widget/own.txt", "w")),
]
open("widget/__init__.py", "w").write(f"seen = {{seen}}")
"""
        built = commits.build(repository.commit(MODULE, files={"backend.py": attempts + BACKEND}))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert commits.output(built, "import widget; print(*widget.seen)") == "refused refused refused refused done"
    assert not (tmp_path / "planted").exists()


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        ("open('/tmp/outbox/big', 'w').write('x' * 2**22)", "the disk limit"),
        ("import time; time.sleep(60)", "the time limit"),
        (BACKEND.replace("return", "open(folder + '/widget.whl', 'w').close(); return"), "no valid wheel"),
        (BACKEND.replace("Name: widget", "Name: other"), "It builds other, not widget"),
        (
            BACKEND.replace('"w")', '"w", 8)').replace("name, text)", "name, text + ' ' * 2**21)"),
            "holds more than 2 MB",
        ),
    ],
    ids=["output", "time", "no wheel", "another package", "compressed"],
)
def test_a_build_is_held_to_its_limits(repository, project, backend, cause):
    commits = Commits(repository, project.lab(), disk_mb=2, build_seconds=3 if "sleep" in backend else 120)
    with pytest.raises(BuildError, match=cause):
        commits.build(repository.commit(MODULE, files={"backend.py": backend}))


@pytest.mark.parametrize("where", ["needs.txt", "pyproject.toml"])
def test_a_requirement_that_names_an_address_is_not_fetched(repository, commits, project, where):
    line = f"tool @ {project.index.url}tool-1.0-py3-none-any.whl"
    text = line if where == "needs.txt" else PYPROJECT.replace("[]", f"[{line!r}]")
    with pytest.raises(BuildError, match="needs tool from an address"):
        commits.build(repository.commit(MODULE, files={where: text}))
    assert project.index.requests == []


def test_a_link_leads_only_within_the_tree(repository, commits, tmp_path):
    (tmp_path / "secret").write_text("key")
    repository.write({"widget/__init__.py": MODULE, "data/table.txt": "inside"})
    links = {
        "far.txt": tmp_path / "secret",
        "up.txt": "../../secret",
        "near.txt": "../data/table.txt",
        "all": "../data",
    }
    for name, target in links.items():
        (repository.path / "widget" / name).symlink_to(target)
    script = "import pathlib, widget\nfor it in sorted(pathlib.Path(widget.__path__[0]).rglob('*.txt')):\n"
    shown = commits.output(commits.build(repository.commit()), script + "    print(it.name, it.read_text())")
    assert shown.splitlines() == ["table.txt inside", "near.txt inside"]


def test_git_runs_nothing_of_the_repositorys_and_writes_nothing_to_it(repository, commits, tmp_path):
    sha = repository.commit(MODULE, tag="v1.0", files={".gitattributes": "* filter=own diff=own export-subst"})
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat")
    program.chmod(0o755)
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        (repository.path / ".git" / "hooks" / hook).symlink_to(program)
    for setting in ("filter.own.smudge", "filter.own.clean", "diff.own.textconv", "core.fsmonitor", "core.pager"):
        repository.git("config", setting, str(program))

    def state():
        return {path: path.lstat().st_mtime_ns for path in repository.path.rglob("*")}

    before = state()
    assert commits.output(commits.build(sha)) == "7 1.0"
    assert (state(), (tmp_path / "ran").exists()) == (before, False)


def test_a_partial_clone_is_not_filled_in(repository, project, tmp_path):
    sha, clone = repository.commit(MODULE), tmp_path / "partial"
    repository.git("config", "uploadpack.allowFilter", "true")
    subprocess.run(["git", "clone", "-q", "--bare", "--filter=blob:none", repository.path.as_uri(), clone], check=True)
    repository.path, packs = clone, sorted(clone.glob("objects/pack/*"))
    with pytest.raises(BuildError, match="partial clone"):
        Commits(repository, project.lab()).build(sha)
    assert sorted(clone.glob("objects/pack/*")) == packs


def test_commits_share_bytecode_by_content_and_repositories_share_nothing(repository, project):
    first = repository.commit("from . import still", files={"widget/still.py": "x = 1"})
    second = repository.commit("from . import still\nmoved = 1")

    def compiled(key, sha):
        built = Commits(repository, project.lab(), key).build(sha)
        files = built.runtime.package_folders[0].glob("widget/__pycache__/*.pyc")
        return {file.name.partition(".")[0]: file.stat().st_ino for file in files}

    one, two, other = compiled("one", first), compiled("one", second), compiled("other", first)
    assert (one["still"] == two["still"], one["__init__"] == two["__init__"]) == (True, False)
    assert other["still"] != one["still"]


def test_the_builds_of_an_idle_repository_give_way_to_the_quota(repository, project):
    sha = repository.commit(MODULE, files={"widget/data.txt": "x" * 2**20})
    stores = project.home / "cache" / "builds" / "stores"
    held = Commits(repository, project.lab(cache_gb=0.005), "held")
    built = held.build(sha)
    for key in ("idle", "last"):
        Commits(repository, project.lab(cache_gb=0.005), key).build(sha)
        gc.collect()
    assert (len(list(stores.iterdir())), held.output(built)) == (2, "7 0")
