"""Where the files of a small model from the hub are kept, and how they get there."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from moot.settings.locations import cache_folder


def model_folder(purpose: str, name: str) -> Path:
    digest = hashlib.sha256(name.encode()).hexdigest()[:12]
    return cache_folder() / purpose / f"{name.replace('/', '--')}-{digest}"


def download(name: str, files: Iterable[str], folder: Path) -> None:
    """The folder appears whole or not at all, so its presence means that no network is needed."""
    from huggingface_hub import hf_hub_download

    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(tempfile.mkdtemp(dir=folder.parent, prefix="partial-"))
    try:
        for file in files:
            hf_hub_download(name, file, local_dir=partial)
        try:
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process was first.
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
