from tests.support.lab import installed_lab, lab  # noqa: F401
