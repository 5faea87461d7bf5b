"""SigLIP's text tower, in numpy. It reads only the rows of its token table that the texts use."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from unida.errors import UnidaError
from unida.features.cache import Cache
from unida.features.spec import Spec
from unida.features.weights import PINNED, SIGLIP, hub_file
from unida.progress import progress

PROMPT = "this is a photo of a {}."
TOKENIZER = "tokenizer.model"
HEAD_WIDTH = 64
BATCH_SIZE = 16


def embed_names(names: Sequence[str], spec: Spec) -> np.ndarray | None:
    """Of class names, such as `back_pack` or `BareLand`."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", name) for name in names)
    return embed_texts([PROMPT.format(" ".join(name.split())) for name in spaced], spec)


def embed_texts(texts: Sequence[str], spec: Spec) -> np.ndarray | None:
    """Unit rows in the space of the backbone's features, or None if it has no text tower."""
    if spec.name != SIGLIP:
        return None
    # It was trained on lower case. A file name that is not UTF-8 holds surrogates.
    lowered = [text.lower().encode(errors="replace") for text in texts]
    keys = {text: hashlib.sha256(repr(("text", spec.sha256, text)).encode()).digest() for text in lowered}
    with closing(Cache()) as opened:
        values = {text: value for text, key in keys.items() if (value := opened.get(key))}
        missing = [text for text in keys if text not in values]
        tower = _Tower(spec) if missing else None
        with progress("Embedding", len(missing), "names") as bar:
            for first in range(0, len(missing), BATCH_SIZE):
                assert tower is not None
                batch = missing[first : first + BATCH_SIZE]
                values |= {text: row.tobytes() for text, row in zip(batch, tower(batch), strict=True)}
                opened.put({keys[text]: values[text] for text in batch})
                bar.update(len(batch))
    return np.array([np.frombuffer(values[text], np.float32) for text in lowered], np.float32)


@cache
def vocabulary(spec: Spec) -> tuple[list[str], np.ndarray] | None:
    """Common nouns and their unit rows, as `embed_names` gives them with the hub's weights."""
    file = Path(__file__).with_name("vocabulary.npz")
    if spec.sha256 != PINNED[SIGLIP].sha256 or not file.exists():
        return None
    with np.load(file) as shipped:
        return shipped["words"].tolist(), _unit(shipped["embeddings"].astype(np.float32))


class _Tower:
    def __init__(self, spec: Spec) -> None:
        from sentencepiece import SentencePieceProcessor

        file = spec.checked_weights()
        try:
            self._file: Any = safe_open(file, "numpy")
            self._file.get_tensor("text_model.head.bias")
        except (SafetensorError, TypeError) as error:
            raise UnidaError(
                f"{file} does not hold the text tower of {SIGLIP}. "
                "Check that --backbone names the model of --weights, or use --no-names."
            ) from error
        tokenizer = file.with_name(TOKENIZER) if spec.weights else hub_file(SIGLIP, TOKENIZER, spec.revision)
        try:
            self._tokenizer = SentencePieceProcessor(model_proto=tokenizer.read_bytes() or b"empty")
        except (OSError, RuntimeError) as error:
            raise UnidaError(
                f"Class names need {tokenizer}. Fetch it from https://huggingface.co/{SIGLIP}, or use --no-names."
            ) from error
        self._tensor = cache(lambda name: self._file.get_tensor(f"text_model.{name}").astype(np.float32, copy=False))
        names = self._file.keys()
        self._depth = sum(name.startswith("text_model") and name.endswith("fc1.bias") for name in names)

    def __call__(self, texts: list[bytes]) -> np.ndarray:
        positions = self._tensor("embeddings.position_embedding.weight")
        table = self._file.get_slice("text_model.embeddings.token_embedding.weight")
        rows = [[table[token : token + 1][0] for token in self._tokens(text, len(positions))] for text in texts]
        tokens = np.array(rows) + positions
        for number in range(self._depth):
            block = f"encoder.layers.{number}"
            tokens += self._attention(self._norm(tokens, f"{block}.layer_norm1"), f"{block}.self_attn")
            hidden = self._linear(self._norm(tokens, f"{block}.layer_norm2"), f"{block}.mlp.fc1")
            tokens += self._linear(_gelu(hidden), f"{block}.mlp.fc2")
        return _unit(self._linear(self._norm(tokens[:, -1], "final_layer_norm"), "head"))

    def _tokens(self, text: bytes, length: int) -> list[int]:
        """The tower attends to its padding, and its last place sums the text up."""
        tokens = [*self._tokenizer.encode(text.decode())[: length - 1], self._tokenizer.eos_id()]
        return tokens + [self._tokenizer.pad_id()] * (length - len(tokens))

    def _attention(self, tokens: np.ndarray, name: str) -> np.ndarray:
        query, key, value = (
            self._linear(tokens, f"{name}.{part}_proj").reshape(*tokens.shape[:2], -1, HEAD_WIDTH).swapaxes(1, 2)
            for part in "qkv"
        )
        logits = query @ key.swapaxes(2, 3) / HEAD_WIDTH**0.5
        weights = np.exp(logits - logits.max(-1, keepdims=True))
        mixed = weights @ value / weights.sum(-1, keepdims=True)
        return self._linear(mixed.swapaxes(1, 2).reshape(tokens.shape), f"{name}.out_proj")

    def _linear(self, inputs: np.ndarray, name: str) -> np.ndarray:
        return np.tensordot(inputs, self._tensor(f"{name}.weight").T, 1) + self._tensor(f"{name}.bias")

    def _norm(self, inputs: np.ndarray, name: str) -> np.ndarray:
        standard = (inputs - inputs.mean(-1, keepdims=True)) / np.sqrt(inputs.var(-1, keepdims=True) + 1e-6)
        return standard * self._tensor(f"{name}.weight") + self._tensor(f"{name}.bias")


def _gelu(values: np.ndarray) -> np.ndarray:
    return 0.5 * values * (1 + np.tanh((2 / np.pi) ** 0.5 * values * (1 + 0.044715 * values * values)))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
