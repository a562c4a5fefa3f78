"""Reading a model as Transformers saves it: its architecture, its tokenizer and its weights."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
from jaxtyping import Float

from rntn.errors import InputError
from rntn.models.encoders.hub import Files, MissingFileError, library
from rntn.models.encoders.transformer import ACTIVATIONS, Architecture, weight_shapes
from rntn.storage import read_json

_TYPES = ("bert", "roberta", "xlm-roberta", "distilbert")
# For each of our layers, BERT's name and DistilBERT's.
_LAYERS = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "mix": ("attention.output.dense", "attention.out_lin"),
    "mix_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "up": ("intermediate.dense", "ffn.lin1"),
    "down": ("output.dense", "ffn.lin2"),
    "down_norm": ("output.LayerNorm", "output_layer_norm"),
}
_DISTILBERT_KEYS = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size",
    "activation": "hidden_act",
}
_PIECES = "embeddings.word_embeddings.weight"


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """All of a pretrained model that training never changes, and a way to read the rest."""

    architecture: Architecture
    tokenizer: Any
    read_table: Callable[[], Float[np.ndarray, "pieces width"]]
    read_weights: Callable[[], Any] | None = None

    @cached_property
    def table(self) -> Float[np.ndarray, "pieces width"]:
        """The vector of each piece."""
        return self.read_table()

    @cached_property
    def frozen_weights(self) -> Any:
        return jax.device_put(self.read_weights and self.read_weights())

    def to_arrays(self) -> dict[str, np.ndarray]:
        texts = {
            "architecture": json.dumps(asdict(self.architecture)),
            "tokenizer": self.tokenizer.to_str(),
        }
        as_bytes = {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}
        return as_bytes | {"table": self.table}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Source":
        tokenizer = library("tokenizers").Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())
        architecture = Architecture(**json.loads(arrays["architecture"].tobytes()))
        return cls(architecture, _literal(tokenizer), lambda: arrays["table"])


@lru_cache(4)
def read_source(files: Files) -> Source:
    """Checks all the files, the small ones first. The weights are read when they are needed."""
    config = _config(files)
    # RoBERTa counts positions from just after the id of its padding.
    offset = config.get("pad_token_id", 1) + 1 if "roberta" in config["model_type"] else 0
    try:
        architecture = Architecture(
            *(config[key] for key in ("hidden_size", "num_hidden_layers", "num_attention_heads")),
            *(config["intermediate_size"], config["max_position_embeddings"] - offset),
            *(config["hidden_act"], config.get("layer_norm_eps", 1e-12)),
        )  # type: ignore[call-arg]
    except KeyError as error:
        raise InputError(f"{files.find('config.json')}: {error} is missing") from error
    tokenizer = _tokenizer(files)
    weights = _Weights(files.find("model.safetensors"), config["model_type"], architecture, offset)
    weights.check(max(tokenizer.get_vocab().values()) + 1)
    return Source(architecture, tokenizer, lambda: weights.read(_PIECES), weights.converted)


def _config(files: Files) -> dict[str, Any]:
    config = read_json(files.find("config.json"))
    if (kind := config.get("model_type") if isinstance(config, dict) else None) not in _TYPES:
        raise InputError(
            f"encoder.name={files.name}: its architecture, {kind!r}, is not supported. "
            f"The supported ones are {', '.join(_TYPES)}"
        )
    if kind == "distilbert":
        config = {_DISTILBERT_KEYS.get(key, key): value for key, value in config.items()}
    allowed: dict[str, Any] = {
        "hidden_act": list(ACTIVATIONS),
        "position_embedding_type": ["absolute"],
        "is_decoder": [False],
        "quantization_config": [],
    }
    for key, values in allowed.items():
        if config.get(key) not in (None, *values):
            raise InputError(f"encoder.name={files.name}: {key}={config[key]!r} is not supported")
    return config


def _tokenizer(files: Files) -> Any:
    tokenizers = library("tokenizers")
    try:
        path = files.find("tokenizer.json")
    except MissingFileError as missing:  # Older BERTs have only a list of their pieces.
        try:
            path, options = files.find("vocab.txt"), read_json(files.find("tokenizer_config.json"))
        except MissingFileError:
            raise missing from None
    try:
        if path.name == "tokenizer.json":
            return _literal(tokenizers.Tokenizer.from_file(str(path)))
        of_bert = tokenizers.BertWordPieceTokenizer(
            str(path),
            lowercase=options.get("do_lower_case", True),
            strip_accents=options.get("strip_accents"),
            handle_chinese_chars=options.get("tokenize_chinese_chars", True),
        )
        return _literal(tokenizers.Tokenizer.from_str(of_bert.to_str()))
    except Exception as error:  # The library raises no narrower class.
        raise InputError(f"{path}: not a tokenizer, or a damaged one ({error})") from error


def _literal(tokenizer: Any) -> Any:
    """A tokenizer that cuts nothing off, pads nothing, and reads `[SEP]` in a text as text."""
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


@dataclass(frozen=True)
class _Weights:
    path: Path
    kind: str
    architecture: Architecture
    offset: int

    def check(self, pieces: int) -> None:
        for path, wanted in jax.tree.leaves_with_path(weight_shapes(self.architecture)):
            name = self._name(*(each.key for each in path))
            shape = wanted.shape[::-1]
            if path[0].key == "positions":
                shape = self.offset + wanted.shape[0], wanted.shape[1]
            if name not in self._stored or self._stored[name][1] != shape:
                raise InputError(f"{self.path}: {name} is missing, or does not fit config.json")
        if _PIECES not in self._stored or self._stored[_PIECES][1][0] < pieces:
            raise InputError(f"{self.path}: it lacks vectors for some of the tokenizer's pieces")

    def read(self, name: str) -> np.ndarray:
        with safetensors.safe_open(self.path, "numpy") as file:
            return file.get_tensor(self._stored[name][0]).astype(np.float32, copy=False)

    def converted(self) -> Any:
        """The `params` of a `Transformer`."""
        params = {
            layer: {leaf: np.ascontiguousarray(self.read(self._name(layer, leaf)).T) for leaf in x}
            for layer, x in weight_shapes(self.architecture).items()
        }
        positions = params["positions"]["embedding"].T[self.offset :]
        if self.kind != "distilbert":  # Every piece is of the first of BERT's two types.
            positions = positions + self.read("embeddings.token_type_embeddings.weight")[0]
        return params | {"positions": {"embedding": np.ascontiguousarray(positions)}}

    def _name(self, layer: str, leaf: str) -> str:
        part, _, number = layer.rpartition("_")
        is_distilled = self.kind == "distilbert"
        if part:
            stack = "transformer" if is_distilled else "encoder"
            stem = f"{stack}.layer.{number}.{_LAYERS[part][is_distilled]}"
        else:
            stem = "embeddings." + ("LayerNorm" if layer == "norm" else "position_embeddings")
        return stem + (".bias" if leaf == "bias" else ".weight")

    @cached_property
    def _stored(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        """Each array's name in the file and its shape, by its name in a model with no head."""

        def usual(name: str) -> str:
            name = name.removeprefix(self.kind.removeprefix("xlm-") + ".")
            return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")

        try:
            with safetensors.safe_open(self.path, "numpy") as file:
                names = file.keys()
                return {usual(x): (x, tuple(file.get_slice(x).get_shape())) for x in names}
        except safetensors.SafetensorError as error:
            raise InputError(f"{self.path}: damaged, or a pointer of Git LFS ({error})") from error
