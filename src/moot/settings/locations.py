"""Where settings and data live."""

import os
from pathlib import Path

import platformdirs

PROJECT_FILE = Path("moot.toml")


def _expanded(path: str | os.PathLike[str]) -> Path:
    """Unlike `Path.expanduser`, this does not raise for an unknown user. Opening it will."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def home() -> Path:
    named = os.environ.get("MOOT_HOME")
    folder = _expanded(named) if named else platformdirs.user_data_path("moot", False)
    return folder.absolute()


def cache_folder() -> Path:
    """For downloaded and converted models, which are safe to delete."""
    named = os.environ.get("MOOT_CACHE")
    return _expanded(named) if named else platformdirs.user_cache_path("moot")


def ledger_location() -> str | Path:
    """A database URL, or the path of an SQLite file."""
    return os.environ.get("MOOT_DATABASE_URL") or home() / "deliberations.db"


def user_file() -> Path:
    return platformdirs.user_config_path("moot", False) / "moot.toml"


def settings_file(named: str | os.PathLike[str] | None, *, gate: bool) -> Path | None:
    """The file in force, if any. A gate does not trust one that merely lies in this folder."""
    if named := named or os.environ.get("MOOT_CONFIG"):
        return _expanded(named)
    places = [user_file()] if gate else [PROJECT_FILE, user_file()]
    return next((place.absolute() for place in places if place.exists()), None)
