"""What is put before the council, and what the council reports while it works."""

from dataclasses import dataclass

from moot.records.base import Attachment
from moot.records.memory import Memory


@dataclass(frozen=True)
class Case:
    """A question with its material, secrets masked. A function seat gets one."""

    question: str
    attachments: tuple[Attachment, ...] = ()
    options: tuple[str, ...] = ()
    memories: tuple[Memory, ...] = ()
    """Notes and research results that bear on the question. They are no part of `text`."""

    @property
    def text(self) -> str:
        """The question and all attachments."""
        return "\n\n".join([self.question, *(item.text for item in self.attachments)])


@dataclass(frozen=True)
class Progress:
    """A seat was asked, has answered or has failed; or, with no seat, a notice."""

    message: str = ""
    specialist: str | None = None
    stage: str = ""
    state: str = "notice"
    """One of notice, asked, answered and failed."""
