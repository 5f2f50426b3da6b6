"""What is sent, and how sending fails."""

import re
from dataclasses import dataclass

from moot.errors import MootError
from moot.records.text import clean, one_line

_CONTROLS = re.compile("[\x01-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Message:
    key: str
    """The same on every try, and no other message's."""
    title: str
    body: str
    """Plain text."""

    @property
    def plain_title(self) -> str:
        return _plain(one_line(self.title, 240))

    @property
    def plain_body(self) -> str:
        return _plain(self.body)


class ChannelError(MootError):
    """A message was not delivered. It is kept, since even a refusal ends once a URL is mended."""


def _plain(text: str) -> str:
    """Without the characters that steer a terminal or turn text around."""
    return _CONTROLS.sub("", clean(text))
