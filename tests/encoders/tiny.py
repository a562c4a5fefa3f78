"""Tiny tokenizers of each kind, and a tiny random BERT in the files that Transformers writes."""

import json
import string

import numpy as np
import pytest
from safetensors.numpy import save_file

tokenizers = pytest.importorskip("tokenizers", reason="needs the extra `pretrained`")

CHARACTERS = string.ascii_letters + string.digits + string.punctuation
WHOLE = ["the", "film", "doesn", "work", "good", "bad", "a", "is"]
WIDTH, WINDOW = 16, 40


def word_pieces():
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *CHARACTERS, *WHOLE]
    return list(dict.fromkeys(pieces + [f"##{each}" for each in CHARACTERS]))


def tokenizer(kind):
    """Like real ones, it has been saved with a limit on length and with padding."""
    models, splitters = tokenizers.models, tokenizers.pre_tokenizers
    marks = ["<s>", "<pad>", "</s>", "<unk>"]
    if kind == "roberta":
        merges = [("Ġ", "f"), ("s", "n"), (".", '"'), ("Ġf", "i")]
        pieces = [*marks, *sorted(splitters.ByteLevel.alphabet()), *map("".join, merges)]
        made = tokenizers.Tokenizer(models.BPE({x: at for at, x in enumerate(pieces)}, merges))
        made.pre_tokenizer = splitters.ByteLevel(add_prefix_space=False)
    elif kind == "xlm-roberta":
        pieces = [*marks, "▁", *CHARACTERS, *(f"▁{word}" for word in WHOLE)]
        made = tokenizers.Tokenizer(models.Unigram([(x, -1.0) for x in pieces], 3))
        made.pre_tokenizer = splitters.Metaspace()
    else:
        ids = {piece: at for at, piece in enumerate(word_pieces())}
        made = tokenizers.Tokenizer.from_str(tokenizers.BertWordPieceTokenizer(ids).to_str())
    if "roberta" in kind:
        made.add_special_tokens(marks)
        made.post_processor = tokenizers.processors.RobertaProcessing(
            ("</s>", 2), ("<s>", 0), trim_offsets=kind == "roberta", add_prefix_space=False
        )
    made.enable_truncation(8)
    made.enable_padding(length=8)
    return made


def bert(folder, seed=0, **changes):
    """It has the first BERTs' names for the weights of a layer norm."""
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer("bert").save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "bert",
        "hidden_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": WIDTH,
        "max_position_embeddings": WINDOW,
        "hidden_act": "gelu",
    }
    (folder / "config.json").write_text(json.dumps(config | changes))
    rng, layer = np.random.default_rng(seed), "encoder.layer.0."
    rows = {"word": len(word_pieces()), "position": WINDOW, "token_type": 2}
    shapes = {f"embeddings.{k}_embeddings.weight": (n, WIDTH) for k, n in rows.items()}
    products = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for name in [*products, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"{layer}{name}.weight": (WIDTH, WIDTH), f"{layer}{name}.bias": (WIDTH,)}
    for name in ("embeddings", f"{layer}attention.output", f"{layer}output"):
        shapes |= {f"{name}.LayerNorm.{part}": (WIDTH,) for part in ("gamma", "beta")}
    weights = {
        f"bert.{name}": rng.standard_normal(shape, np.float32) / 4 + name.endswith("gamma")
        for name, shape in shapes.items()
    }
    weights["bert.embeddings.word_embeddings.weight"] *= 4
    save_file(weights, folder / "model.safetensors")
    return folder
