"""Where the embedding model's files are, and fetching them."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from trajectories.errors import BadSettings, RemoteError
from trajectories.files import write_atomically
from trajectories.home import private_folder, user_folder
from trajectories.project import Project
from trajectories.search.settings import SearchSettings

_TOKENIZER = "tokenizer.json"
#: Best first: int8 weights are a quarter of the size, and find the same things.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_OFF = ("", "off", "none", "no", "false")
_NO_LIBRARIES = (
    "Chroma or ONNX Runtime is not installed, since some platforms lack a build. "
    "See docs/platforms.md."
)


class ModelFiles(NamedTuple):
    tokenizer: Path
    weights: Path


def _chosen(project: Project) -> str:
    name = project.settings.get(SearchSettings).model.strip()
    return "" if name.lower() in _OFF else name


@cache
def _has_libraries() -> bool:
    return all(map(find_spec, ("chromadb", "onnxruntime")))


def model_name(project: Project) -> str:
    """The model that the settings choose, or nothing if search goes by keywords alone."""
    return _chosen(project) if _has_libraries() else ""


def obstacle(project: Project) -> str:
    """Why this installation cannot use the model that the settings choose, if it cannot."""
    return _NO_LIBRARIES if _chosen(project) and not _has_libraries() else ""


def _files_in(folder: Path) -> ModelFiles | None:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    tokenizer = folder / _TOKENIZER
    return ModelFiles(tokenizer, weights) if weights and tokenizer.is_file() else None


def _copy_of(project: Project, name: str) -> Path:
    # Not the hub's cache, which people clear, and which the worker's variables may not lead to.
    return project.home / "models" / name.replace("/", "--")


def find_model(project: Project) -> ModelFiles | None:
    """The chosen model, if it is on this machine. Never uses the network."""
    name = model_name(project)
    if name.startswith("~/"):
        name = user_folder(project.env) + name[1:]
    if name.startswith("."):
        raise BadSettings(f"The search model {name} is a relative path. Give the whole path.")
    if not os.path.isabs(name):
        return _files_in(_copy_of(project, name)) if name else None
    if files := _files_in(Path(name)):
        return files
    raise BadSettings(
        f"The search model folder {name} lacks {_TOKENIZER} or {_WEIGHTS[-1]}. "
        "Fix `model` under [search]."
    )


def from_hub(name: str) -> ModelFiles:
    """A model's files in the hub's cache, downloaded with a progress bar if they are not there."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    tokenizer = Path(hf_hub_download(name, _TOKENIZER))
    for weights in _WEIGHTS[:-1]:
        with suppress(EntryNotFoundError):
            return ModelFiles(tokenizer, Path(hf_hub_download(name, weights)))
    return ModelFiles(tokenizer, Path(hf_hub_download(name, _WEIGHTS[-1])))


def download_model(project: Project) -> ModelFiles | None:
    """Fetch the chosen model unless it is here. Returns nothing if the model is switched off."""
    if reason := obstacle(project):
        raise RemoteError(f"Search goes by keywords alone. {reason}")
    name = model_name(project)
    if not name or find_model(project):
        return find_model(project)
    try:
        cached = from_hub(name)
    except Exception as error:
        # The hub's client raises its own errors, its HTTP library's and the system's.
        raise RemoteError(
            f"The model {name} could not be downloaded, so search goes by keywords alone. "
            "Check the name and the network, then run `trajectory index`."
        ) from error
    private_folder(str(project.home), "models")
    for file in cached:
        write_atomically(_copy_of(project, name) / file.name, file.read_bytes())
    return find_model(project)
