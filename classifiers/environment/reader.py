"""Reads the environment in which an issue's failure was seen."""

from classifiers.environment.device import read_device
from classifiers.environment.gpus import count_devices, read_gpu, unknown_gpu
from classifiers.environment.host import read_machine, read_platform, read_variables
from classifiers.environment.lines import split_lines
from classifiers.environment.packages import PLATFORM_PARTS, load_packages, main_library
from classifiers.environment.versions import read_versions
from classifiers.environment.wheels import read_wheels
from classifiers.facts import Environment
from classifiers.text.blocks import Document


def read_environment(document: Document, package: str | None = None) -> Environment:
    """A version with no name is that of `package`, or else of the library that the issue is mostly about."""
    text, lines = document.text, split_lines(document)
    lowered = text.lower()
    with_title = f"{document.title.lower()}\n{lowered}"
    library = package or main_library(with_title)
    versions = read_versions(load_packages(package), text, lowered, lines, library)
    failing = versions.failing
    wheels = read_wheels(lines, versions)
    gpu = read_gpu(lines) or unknown_gpu(text)
    variables = read_variables(lines)
    platform, is_platform_certain = read_platform(with_title, lines)
    has_nvidia = bool(gpu or wheels.flavour) or any(
        name in failing and name not in versions.uncertain for name in ("cuda", "cudnn", "driver")
    )
    doubts = {
        "gpu": gpu and not gpu.is_certain,
        "platform": platform and not is_platform_certain,
        "cuda_wheels": wheels.flavour and not wheels.is_certain,
    }
    return Environment(
        versions={name: mention.version for name, mention in failing.items()},
        sources={name: mention.source for name, mention in failing.items()},
        working=({"cuda": wheels.working} if wheels.working else {}) | versions.working,
        built_against=versions.built_against,
        unreleased={
            name: each.written for name, each in failing.items() if name not in PLATFORM_PARTS and each.is_unreleased
        },
        device=read_device(text, lowered, lines, variables, has_nvidia),
        gpu=gpu.name if gpu else None,
        device_count=count_devices(text) or (gpu.count if gpu else None),
        cuda_wheels=wheels.flavour,
        platform=platform,
        machine=read_machine(lowered),
        variables=variables,
        cuda_libraries=wheels.libraries,
        library=library,
        uncertain=(*versions.uncertain, *(name for name, is_doubtful in doubts.items() if is_doubtful)),
    )
