from tests.support.lab import installed_lab, lab  # noqa: F401
from tests.support.project import project  # noqa: F401
