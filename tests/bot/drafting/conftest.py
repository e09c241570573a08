from tests.bot.backlog.conftest import save  # noqa: F401
from tests.support.model_endpoint import model  # noqa: F401
from tests.support.project import project  # noqa: F401
