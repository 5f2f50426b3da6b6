"""Files that exist to hold secrets, and their lines inside a diff."""

from collections.abc import Iterator
from pathlib import PurePath

from moot.inputs.secrets.spans import Span, lazy

_SECRET_FILE = lazy(
    r"\.env(?:[._-].*|rc|~)?|.+\.env|[._]netrc|\.(?:pgpass|pypirc|npmrc|htpasswd|git-credentials)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.+\.(?:p12|pfx|ppk|jks|keystore)"
)
# Templates and source files are there to be reviewed; values in them are still masked.
_NOT_SECRET = {".example", ".sample", ".template", ".dist", ".py", ".js", ".ts", ".sh", ".md"}
_HUNK = lazy(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_SETTING = lazy(r"\s*+(?:#\s*+)?(?:export )?(?:[A-Za-z_][\w.-]{0,63}+ ?=(?!=|\s*$) ?)?")
_NO_VALUE = lazy(r"(?:export )?[A-Z_]++\d?=|")
_KEY_LINE = lazy(r"\s*+(?=[A-Za-z0-9+/=]{20,}+\s*+$)")


def is_secret_file(path: PurePath) -> bool:
    """Whether files of this name exist to hold secrets."""
    if path.parts[-2:] == (".aws", "credentials"):
        return True
    return path.suffix not in _NOT_SECRET and bool(_SECRET_FILE().fullmatch(path.name.lower()))


def secret_files_in_diff(text: str) -> Iterator[Span]:
    """Find their values. Names stay, so that a reviewer sees that such a file is being added."""
    for kind, start, line in _diff_lines(text):
        end = start + len(line.rstrip())
        if kind == "secret":
            name = _SETTING().match(line)
            if name and start + name.end() < end and not _NO_VALUE().fullmatch(line.strip()):
                yield start + name.end(), end, "value in a secrets file"
        elif indent := _KEY_LINE().match(line):
            yield start + indent.end(), end, "line of a key file"


def _diff_lines(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield the kind of file, the offset and the content of each line that may be secret.

    Hunks are counted, or changed lines that look like a header could hide the code after them.
    """
    kind, previous, end, old, new = "", "", 0, 0, 0
    for line in text.split("\n"):
        start, end = end, end + len(line) + 1
        sign, outside = line[:1], old <= 0 and new <= 0
        if outside and line.startswith("+++ ") and previous.startswith("--- "):
            kind = _file_kind(line) or _file_kind(previous)
        elif hunk := _HUNK().match(line):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            if kind:  # Git quotes an earlier line of the file here
                yield kind, start + hunk.end(), line[hunk.end() :]
        elif sign not in "+- \\\r":
            kind, old, new = "", 0, 0
        elif sign != "\\" and not (outside and line.startswith("--- ")):
            old, new = old - (sign != "+"), new - (sign != "-")
            if kind:
                yield kind, start + 1, line[1:]
        previous = line


def _file_kind(header: str) -> str:
    path = PurePath(header[4:].partition("\t")[0].strip().strip('"'))
    if is_secret_file(path):
        return "secret"
    # A change in the middle of a key shows neither its first line nor its last.
    return "key" if path.suffix in (".pem", ".key") else ""
