"""Which server to ask, and as whom."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from moot.errors import SettingsError

_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        """Neither value is repeated in an error, since the two may have been swapped."""
        url = os.environ.get("MOOT_SERVER", "").strip().rstrip("/")
        token = os.environ.get("MOOT_TOKEN", "").strip()
        if not _is_plain_url(url):
            raise SettingsError(
                "MOOT_SERVER must be an address such as https://moot.example.com, with no "
                "password or query. Mend it, or unset it to work locally."
            )
        if not re.fullmatch(r"[!-~]+", token):
            raise SettingsError(
                "MOOT_SERVER is set, but MOOT_TOKEN holds no token. Run `moot token create` on "
                "the server, or unset MOOT_SERVER to work locally."
            )
        return cls(url, token)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "https"

    def without_token(self, text: str) -> str:
        if len(self.token) < _SHORTEST_SECRET:
            return text
        return text.replace(self.token, "[MOOT_TOKEN]")


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(reachable) and url.isprintable() and not re.search(r"[@?#\s]", url)
