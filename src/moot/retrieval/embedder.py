"""Texts into vectors, with a small model that runs here. It is optional: words alone also rank."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from moot.errors import MootError
from moot.retrieval.model_files import download, model_folder
from moot.settings.schema import Settings

if TYPE_CHECKING:
    import numpy as np
    from fastembed import TextEmbedding
    from numpy.typing import NDArray

OFF = "off"
_WEIGHTS = "onnx/model.onnx"
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", _WEIGHTS)
_loading = threading.Lock()


class EmbedderError(MootError):
    """The embedding model cannot be had. The message is a warning: go on with words alone."""


class Embedder:
    """A loaded model. Store `name` beside its vectors, which no other model's can be put with."""

    def __init__(self, name: str, model: "TextEmbedding") -> None:
        self.name = name
        self._model = model

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One row of length 1 for each text, so that a dot product is a similarity. It blocks."""
        import numpy as np

        return np.array(list(self._model.embed(list(texts), batch_size=32)), dtype=np.float32)


def embedding_model(settings: Settings) -> str | None:
    """The model in force, or None if it is turned off or the `embeddings` extra is missing."""
    name = os.environ.get("MOOT_EMBEDDING_MODEL", "").strip() or settings.embedding_model
    return None if name.casefold() == OFF or not find_spec("fastembed") else name


def load_embedder(name: str, notify: Callable[[str], None]) -> Embedder:
    """Load a model once in a process, downloading it if it is not cached. It blocks."""
    with _loading:
        try:
            if not (folder := _folder(name)).is_dir():
                notify(f"Downloading the embedding model {name} from Hugging Face, once.")
                download(name, _FILES, folder)
            return _load(name, folder)
        except Exception as error:  # The hub, its HTTP library and ONNX each have their own.
            raise EmbedderError(
                f"The embedding model {name} could not be loaded ({type(error).__name__}), so "
                f'the search used words alone. Check the network, or set embedding_model = "{OFF}".'
            ) from error


def _folder(name: str) -> Path:
    if (named := Path(name).expanduser()).joinpath(_WEIGHTS).is_file():
        return named
    return model_folder("embeddings", name)


@cache
def _load(name: str, folder: Path) -> Embedder:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    # An alias, since fastembed refuses a name that it knows, and expects other files under it.
    alias = f"moot/{hashlib.sha256(bytes(folder)).hexdigest()}"
    if all(known["model"] != alias for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            alias, PoolingType.MEAN, True, ModelSource(hf=name), dim=0, model_file=_WEIGHTS
        )
    threads = os.environ.get("MOOT_LOCAL_THREADS", "")
    model = TextEmbedding(
        alias,
        cache_dir=str(folder),
        threads=int(threads) if threads.isdecimal() else None,
        specific_model_path=str(folder),
    )
    return Embedder(name, model)
