"""Masks credentials, so that one which a reporter deletes from the issue does not live on in our comment."""

import re
from functools import cache

MASK = "[masked]"

# Token lengths change, and a quoted line may be clipped, so a known prefix with a short tail is enough.
_SECRETS = (
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|pypi-Ag|nvapi-|wandb_v1_|AIza|ya29\.)[\w.-]{8,}",
    r"(?:hf|npm)_(?=[a-z]{0,40}[A-Z0-9])[A-Za-z0-9]{16,}",
    r"sk-[\w-]{20,}",
    r"A[KS]IA[A-Z0-9]{12,}",
    r"eyJ[\w-]{8,}(?:\.[\w-]+){0,2}",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=:,\\]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
)
# The group is what stays.
_INTRODUCED_SECRETS = (
    r"(://[^\s/:@]{0,100}:)[^\s/@]{1,500}(?=@)",
    r"((?:Bearer|Authorization: (?:Basic|token)) )[\w.+/=~-]{12,}",
    r"((?i:password|passwd)[\"']?\s{0,3}[:=]\s{0,3}[\"']|PASSW(?:OR)?D=)[^\s\"']{4,}",
    # A digit, and no bracket after it, tell a credential from code such as `token = tokenizer.eos_token`.
    r"((?i:token|secret|password|(?:api|access|secret)[_-]?key|signature|sig)[\"']?\s{0,3}[:=]\s{0,3}[\"']?)"
    r"(?=[A-Za-z_+/%-]{0,100}\d)[\w+/%-]{16,}+=*(?![(\[.])",
)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_SECRETS)})"), re.compile("|".join(_INTRODUCED_SECRETS))


def mask_secrets(text: str) -> str:
    bare, introduced = _patterns()
    return introduced.sub(lambda found: found[found.lastindex or 0] + MASK, bare.sub(MASK, text))
