"""Writing a file that the user named, whole or not at all."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from secrets import token_hex

from moot.errors import InputError, MootError
from moot.inputs.text import printable

Named = str | os.PathLike[str]


def require_writable(path: Named, option: str, kept: Mapping[str, Named | None]) -> None:
    """Found before any work is done. `kept` says what each file is that must not be replaced."""
    name = printable(os.fspath(path))
    try:
        if name == "-" or Path(path).is_dir():
            raise InputError(f"{option} needs a file's name, and '{name}' is not one.")
        for what, other in kept.items():
            if other is not None and _same(Path(path), Path(other)):
                raise InputError(f"{option} would overwrite {what}, {name}. Name another file.")
        folder = Path(path).resolve().parent
        place = Path(path) if _is_device(Path(path)) else folder
        if not folder.is_dir() or not os.access(place, os.W_OK):
            raise InputError(f"The folder of {name} is missing or read-only. Change {option}.")
    except (OSError, RuntimeError, ValueError):
        raise InputError(f"'{name}' is not a usable path. Change {option}.") from None


def save(path: Named, text: str) -> None:
    target = Path(path).resolve()
    partial = target.with_name(f".moot-{token_hex(4)}.partial")
    try:
        if _is_device(Path(path)):
            Path(path).write_text(text, encoding="utf-8")
            return
        try:
            with partial.open("x", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise MootError(
            f"Cannot write {printable(os.fspath(path))}: {error.strerror}. "
            "Check its folder, its permissions and the free space."
        ) from error


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a pipe, which is written to and never replaced."""
    return path.exists() and not path.is_file()


def _same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
