"""A figure that a report states."""

from moot.records.base import Data


class Claim(Data):
    """A figure with what it measures. `text` is its sentence or table row, and 12% is 12."""

    agent: str
    file: str | None = None
    page: int | None = None
    text: str
    value: int | float
    unit: str | None = None
    metric: str
    subject: str | None = None
    period: str | None = None
    source: str | None = None
