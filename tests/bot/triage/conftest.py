from tests.support.github import emulator, repo  # noqa: F401
