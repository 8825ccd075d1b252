"""Keeping secrets out of logs, manifests and child processes."""

import os
import re
from typing import Any

MASK = "[secret]"
DATABASE_VARIABLE = "THALWEG_DATABASE_URL"

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|API_?KEY|(?:ACCESS|PRIVATE)_KEY)(?:$|_)"
    r"|(?<!IDEMPOTENCY)_KEY$|PASSWORD$|DATABASE_URL$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*"
    r"|\b(?:sk-|gh[pousr]_|github_pat_|xox[abp]-|hf_|AIza|thalweg-(?:agent|approver)-)[\w-]{16,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}"
    r"|(?<=[Bb]earer )[\w.~+/=-]{16,}"
    r"|(?<=:/)/?[^\s/:@]{0,200}:[^\s/@]{1,200}(?=@)"
    r"|(?i:(?<![a-z])(?:password|passwd|secret|api[_-]?key|token)\"?\s{0,3}[=:]\s{0,3}\"?[^\s\"]{8,})"
)
_SHORTEST_SECRET = 8  # masking shorter values, such as "1" or "true", would only garble the text

# What a program needs to start on each system.
_HARMLESS_VARIABLES = {
    *("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "TMP"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "NUMBER_OF_PROCESSORS"),
}


def redact(value: Any) -> Any:
    """JSON data with this process's secrets, and whatever looks like a key, masked."""
    known = [os.environ[name] for name in os.environ if _SECRET_NAME.search(name)]
    known = sorted((each for each in known if len(each) >= _SHORTEST_SECRET), key=len, reverse=True)

    def masked(item: Any) -> Any:
        if isinstance(item, dict):
            return {
                masked(key): MASK if isinstance(each, str) and _SECRET_NAME.search(str(key)) else masked(each)
                for key, each in item.items()
            }
        if isinstance(item, list | tuple):
            return [masked(each) for each in item]
        if isinstance(item, str):
            for secret in known:
                item = item.replace(secret, MASK)
            return _SECRET_TEXT.sub(MASK, item)
        return item

    return masked(value)


def child_environment(*also: str) -> dict[str, str]:
    """An environment for a child process: only what is known to be harmless, and the names in `also`."""
    wanted = _HARMLESS_VARIABLES | set(also)
    return {name: value for name, value in os.environ.items() if name.upper() in wanted}
