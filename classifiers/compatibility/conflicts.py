"""Finds parts of a reported environment that cannot work together, with no GPU and no network.

A check speaks only when every fact that it rests on is certain. Its text holds our own words and version numbers,
and nothing else from the issue.
"""

from classifiers.compatibility import cuda, packages
from classifiers.compatibility.stack import Stack
from classifiers.facts import Conflict, Environment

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


def find_conflicts(environment: Environment) -> tuple[Conflict, ...]:
    stack = Stack(environment)
    checks = (*_PACKAGE_CHECKS, *(_CUDA_CHECKS if stack.may_use_cuda else ()))
    return tuple(conflict for check in checks for conflict in check(stack))
