"""The composers in DyNet, node by node, with its automatic batching: a peer to time against."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import dynet_config
import numpy as np

from rntn.trees.trees import Trees

dynet_config.set(autobatch=True, mem=2048, random_seed=1)
import dynet as dy  # noqa: E402  (DyNet reads its settings as it is imported)

ALIVE: list[Any] = []  # A trainer points to its parameters without owning them.


def trainer(
    name: str, trees: Trees, word_ids: np.ndarray, options: Namespace
) -> Callable[[np.ndarray], float]:
    """A function that trains on the given trees, in their order, and gives the mean loss."""
    d, batch_size = options.dim, options.batch_size
    model, words = dy.ParameterCollection(), int(word_ids.max()) + 1
    vectors = model.add_lookup_parameters((words, d), init=dy.NormalInitializer(0, 0.01))
    W, bias = model.add_parameters((d, 2 * d)), model.add_parameters(d, init=0)
    classifier, offset = model.add_parameters((5, d)), model.add_parameters(5, init=0)
    if name == "rntn":
        V = model.add_parameters((2 * d * d, 2 * d), init=dy.UniformInitializer(1 / (4 * d)))
    if name == "mvrnn":
        matrices = model.add_lookup_parameters((words, d, d), init=0)
        for word in range(words):
            matrices.init_row(word, np.eye(d).ravel().tolist())
        W_M = model.parameters_from_numpy(np.tile(np.eye(d), 2) / 2)
    ALIVE.append(model)
    optimizer = dy.AdagradTrainer(model, 0.01)
    optimizer.set_clip_threshold(0)
    leaf_words = np.where(trees.is_leaf, word_ids[trees.starts], -1)
    nodes = list(zip(leaf_words.tolist(), trees.labels.tolist(), strict=True))

    def compose(left: Any, right: Any) -> tuple[Any, Any]:
        (b, B), (c, C) = left, right
        x = dy.concatenate([C * b, B * c] if name == "mvrnn" else [b, c])
        total = dy.affine_transform([bias, W, x])
        if name == "rntn":
            total += dy.reshape(V * x, (d, 2 * d)) * x
        return dy.tanh(total), W_M * dy.concatenate([B, C]) if name == "mvrnn" else None

    def train(order: np.ndarray) -> float:
        means = []
        for first in range(0, len(order), batch_size):
            dy.renew_cg()
            stack: list[tuple[Any, Any]] = []
            seen, labels = [], []
            for tree in order[first : first + batch_size]:
                for word, label in nodes[trees.offsets[tree] : trees.offsets[tree + 1]]:
                    if word < 0:
                        stack[-2:] = [compose(*stack[-2:])]
                    else:
                        matrix = matrices[word] if name == "mvrnn" else None
                        stack.append((dy.tanh(vectors[word]), matrix))
                    seen.append(stack[-1][0])
                    labels.append(label)
            logits = dy.affine_transform([offset, classifier, dy.concatenate_to_batch(seen)])
            loss = dy.sum_batches(dy.pickneglogsoftmax_batch(logits, labels)) / batch_size
            means.append(loss.value())
            loss.backward()
            optimizer.update()
        return float(np.mean(means))

    return train
