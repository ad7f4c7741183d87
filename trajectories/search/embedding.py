"""Text into vectors, by an ONNX sentence model."""

from __future__ import annotations

import os
import threading
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from trajectories.errors import BadSettings
from trajectories.project import Project
from trajectories.search.model_files import ModelFiles, find_model

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

Vector = NDArray[np.float32]

#: The default model was trained on texts of this length. More cost time and find no more.
_MAX_TOKENS = 128
_pool = ThreadPoolExecutor(2)


def _tokenizer(path: Path) -> CompiledTokenizer:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(path)).compile()


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as weights:
        while block := weights.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


class Embedder:
    def __init__(self, files: ModelFiles) -> None:
        # ONNX Runtime reports to its makers unless this is set before it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        tokenizer = _pool.submit(_tokenizer, files.tokenizer)
        checksum = _pool.submit(_checksum, files.weights)
        import onnxruntime
        from tokenizers import Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core, so that the agent's own work has the rest, and no pool that only grows.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(files.weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = tokenizer.result()
        self._truncation = Truncation(_MAX_TOKENS)
        #: The same for the same weights, whatever they are called.
        self.identity = f"{checksum.result():08x}"

    def knows(self, word: str) -> bool:
        """Whether it is a common word, and so no typing mistake."""
        return self._tokenizer.token_to_id(word) is not None

    def embed(self, text: str) -> Vector:
        """A unit vector. Texts go singly: int8 weights make a batch's members affect each other."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: np.array([given[name]], np.int64) for name in self._inputs}
        mean = self._session.run(None, feed)[0][0].mean(axis=0)
        vector: Vector = mean / np.linalg.norm(mean)
        return vector

    def embed_soon(self, text: str) -> Future[Vector]:
        """On another core, while the caller looks words up."""
        return _pool.submit(self.embed, text)


_loading = threading.Lock()
_loaded: dict[tuple[ModelFiles, int], Embedder] = {}


def embedder(project: Project, *, load: bool = True) -> Embedder | None:
    """The chosen model if it is on this machine; without `load`, only if it is in memory."""
    files = find_model(project)
    if files is None:
        return None
    key = (files, files.weights.stat().st_mtime_ns)
    if key in _loaded or not load:
        return _loaded.get(key)
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            try:
                _loaded[key] = Embedder(files)
            except Exception as error:
                # Neither library has a base class for its errors.
                raise BadSettings(
                    f"The model in {files.tokenizer.parent} cannot be loaded. "
                    "Delete or fix that folder, then run `trajectory index`."
                ) from error
        return _loaded[key]
