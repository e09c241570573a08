"""Which API belongs to which web address."""

from urllib.parse import urlsplit

from bot.github.reference import GITHUB_COM
from classifiers.errors import TriageError

PUBLIC_API = "https://api.github.com"


def configured_api(url: str | None) -> str:
    url = (url or PUBLIC_API).rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        valid = False
    if not valid:
        raise TriageError("TRIAGE_GITHUB_API_URL: expected an address such as https://github.example.com/api/v3.")
    return url


def api_of(origin: str) -> str:
    scheme, _, host = origin.partition("://")
    if origin == GITHUB_COM or host.endswith(".ghe.com"):
        return f"{scheme}://api.{host}"
    return f"{origin}/api/v3"


def web_of(api_url: str) -> str:
    """Where that API's repositories are cloned from. A proxy for the API has to pass git's requests on too."""
    scheme, _, rest = api_url.partition("://")
    if api_url == PUBLIC_API or (rest.startswith("api.") and rest.endswith(".ghe.com") and "/" not in rest):
        return f"{scheme}://{rest.removeprefix('api.')}"
    return api_url.removesuffix("/api/v3")


def serves(api_url: str, origin: str) -> bool:
    api = urlsplit(api_url.lower())
    if origin.partition("://")[2] in (api.netloc, api.netloc.removeprefix("api.")):
        return True
    # An address that is shaped like no Enterprise host's is a proxy for github.com.
    return origin == GITHUB_COM and not (api.path.endswith("/api/v3") or api.netloc.endswith(".ghe.com"))
