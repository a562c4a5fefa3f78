"""DistilBERT tuned on SST-2, at its best on a CPU: sorted batches, and bfloat16 if it has that."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from rntn.precision import has_bfloat16

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def positive_probabilities(
    texts: Sequence[str], batch_size: int = 32
) -> Float[np.ndarray, " texts"]:
    """The probability that each text is positive. A text is cut at the model's 512 pieces."""
    tokenizer, model = _loaded()
    pieces = tokenizer(list(texts), truncation=True)["input_ids"]
    order, result = np.argsort(list(map(len, pieces))), np.empty(len(pieces))
    with torch.inference_mode():
        for first in range(0, len(order), batch_size):
            chosen = order[first : first + batch_size]
            batch = tokenizer.pad({"input_ids": [pieces[at] for at in chosen]}, return_tensors="pt")
            probabilities = model(**batch).logits.float().softmax(-1)
            result[chosen] = probabilities[:, model.config.label2id["POSITIVE"]].numpy()
    return result


@cache
def _loaded() -> tuple[Any, Any]:
    dtype = torch.bfloat16 if has_bfloat16() else torch.float32
    model = AutoModelForSequenceClassification.from_pretrained(NAME, dtype=dtype)
    return AutoTokenizer.from_pretrained(NAME), model.eval()
