from tests.support.linked_files import link_server  # noqa: F401
