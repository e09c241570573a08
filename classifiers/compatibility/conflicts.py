"""Finds parts of a reported environment that cannot work together, with no GPU and no network.

A check speaks only when every fact that it rests on is certain. Its text holds our own words and version numbers,
and nothing else from the issue.
"""

from collections.abc import Sequence

from classifiers.compatibility import cuda, packages
from classifiers.compatibility.stack import Stack
from classifiers.facts import Conflict, Environment, Signature
from classifiers.failures.failure import Failure
from classifiers.text.lazy_regex import Pattern

_PACKAGE_CHECKS = (
    packages.check_jaxlib,
    packages.check_plugins,
    packages.check_python,
    packages.check_numpy,
    packages.check_bad_releases,
)
_CUDA_CHECKS = (
    cuda.check_wheels,
    cuda.check_driver,
    cuda.check_architecture,
    cuda.check_cudnn,
    cuda.check_library_path,
)
_of_the_gpu = Pattern(r"(?i)\bcu[a-z]{2}|gpu|nv[a-z]{2}|nccl|ptx|driver|device|kernel|backend|dnn|blas|xla")


def find_conflicts(
    environment: Environment, failures: Sequence[Failure] = (), signatures: Sequence[Signature] = ()
) -> tuple[Conflict, ...]:
    stack = Stack(environment)
    may_be_cuda = stack.may_use_cuda and not _is_plain_python(failures, signatures)
    checks = (*_PACKAGE_CHECKS, *(_CUDA_CHECKS if may_be_cuda else ()))
    return tuple(conflict for check in checks for conflict in check(stack))


def _is_plain_python(failures: Sequence[Failure], signatures: Sequence[Signature]) -> bool:
    """The report is of errors that say nothing of a GPU, so the state of CUDA is beside its point."""
    if not failures or any(not {"driver", "cuda", "cudnn"}.isdisjoint(each.needs) for each in signatures):
        return False
    return all(
        each.kind == "exception" and each.message and not _of_the_gpu().search(f"{each.name} {each.message}")
        for each in failures
    )
