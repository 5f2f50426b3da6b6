"""What goes to standard output and standard error, and with which exit code."""

import json
import re
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from moot.errors import MootError

USAGE, FAULT = 2, 4
EXIT_CODES = {
    "approved": 0,
    "decided": 0,
    "rejected": 1,
    "blocked": 1,
    "needs_review": 3,
    "failed": FAULT,
}

# Controls, and the marks that reorder text.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Text that a terminal will show and not obey."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def complain(message: str) -> None:
    note(f"moot: {' '.join(message.split())}")


def note(line: str) -> None:
    with suppress(OSError):
        print(inert(line), file=sys.stderr, flush=True)


def report(value: Any, view: str, *, as_json: bool) -> None:
    """Print a value as JSON, or through the `draw` of that module in `render`."""
    if as_json:
        text = json.dumps(value, indent=2, default=lambda data: data.model_dump(mode="json")) + "\n"
    else:
        from moot.cli.render.screen import Screen

        screen = Screen()
        import_module(f"moot.cli.render.{view}").draw(screen, value)
        text = screen.text()
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough; the exit code still stands.
        pass
    except OSError as error:
        raise MootError(
            f"Cannot write to standard output: {error.strerror}. Free some space, or send it "
            "elsewhere. `moot history` has what was recorded."
        ) from error
