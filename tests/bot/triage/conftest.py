from tests.support.github import emulator, repo  # noqa: F401
from tests.support.linked_files import link_server  # noqa: F401
