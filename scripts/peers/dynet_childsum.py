"""The child-sum Tree-LSTM on pairs in DyNet, with automatic batching: a peer to time against."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from peers.dynet_trees import ALIVE, dy
from peers.pairs import Sentences

from rntn.trees.trees import Trees


def trainer(
    name: str, trees: Trees, word_ids: np.ndarray, options: Namespace
) -> Callable[[np.ndarray], float]:
    """A function that trains on the given pairs, in their order, and gives the mean loss."""
    d, batch_size, data = options.dim, options.batch_size, Sentences.of(trees, word_ids)
    ALIVE.append(model := dy.ParameterCollection())
    vectors = model.add_lookup_parameters((int(word_ids.max()) + 1, options.word_dim))
    shapes = [(4 * d, options.word_dim), (3 * d, d), (d, d), (50, 2 * d), (5, 50)]
    W, U, U_f, hidden, output = map(model.add_parameters, shapes)
    bias, hidden_bias, output_bias = (model.add_parameters(n, init=0) for n in (4 * d, 50, 5))
    optimizer = dy.AdagradTrainer(model, 0.025)
    optimizer.set_clip_threshold(0)
    ids, parents = data.ids.tolist(), data.parents.tolist()
    orders = [
        (start + np.argsort(-data.depths[start:stop], kind="stable")).tolist()
        for start, stop in zip(data.offsets, data.offsets[1:], strict=False)
    ]

    def loss_of(pair: int) -> Any:
        children: dict[int, list[Any]] = defaultdict(list)
        for word in orders[pair]:
            x = dy.affine_transform([bias, W, dy.lookup(vectors, ids[word], update=False)])
            gates, remembered = x[: 3 * d], []
            if below := children[word]:
                gates = dy.affine_transform([gates, U, dy.esum([h for h, _ in below])])
                forget = x[3 * d :]
                remembered = [
                    dy.cmult(dy.logistic(dy.affine_transform([forget, U_f, h])), c)
                    for h, c in below
                ]
            io = dy.logistic(gates[: 2 * d])
            c = dy.esum([dy.cmult(io[:d], dy.tanh(gates[2 * d :])), *remembered])
            children[parents[word]].append((dy.cmult(io[d:], dy.tanh(c)), c))
        (a, _), (b, _) = children[-1]
        compared = dy.concatenate([dy.cmult(a, b), dy.abs(a - b)])
        z = dy.logistic(dy.affine_transform([hidden_bias, hidden, compared]))
        log_p = dy.log_softmax(dy.affine_transform([output_bias, output, z]))
        return -dy.dot_product(dy.inputVector(data.targets[pair].tolist()), log_p)

    def train(order: np.ndarray) -> float:
        means = []
        for first in range(0, len(order), batch_size):
            dy.renew_cg()
            loss = dy.average([loss_of(pair) for pair in order[first : first + batch_size]])
            means.append(loss.value())
            loss.backward()
            optimizer.update()
        return float(np.mean(means))

    return train
