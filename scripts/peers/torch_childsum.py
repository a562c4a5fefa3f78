"""The child-sum Tree-LSTM on pairs in PyTorch, batched by level: a peer to time against.

Levels go by depth, so a level reads only the level below it. The word vectors are frozen, and their
share of the gates is one product for the whole batch. It has no dropout and no weight averaging.
"""

from argparse import Namespace
from collections.abc import Callable

import numpy as np
import torch
from peers.pairs import Sentences
from torch import Tensor, nn

from rntn.trees.trees import Trees, ranges


def trainer(
    name: str, trees: Trees, word_ids: np.ndarray, options: Namespace
) -> Callable[[np.ndarray], float]:
    """A function that trains on the given pairs, in their order, and gives the mean loss."""
    if options.device != "cpu":
        torch.set_default_device(options.device)
    d, batch_size, data = options.dim, options.batch_size, Sentences.of(trees, word_ids)
    vectors = 0.35 * torch.randn(int(word_ids.max()) + 1, options.word_dim)
    W, U, U_f = nn.Linear(options.word_dim, 4 * d), nn.Linear(d, 3 * d), nn.Linear(d, d)
    head = nn.Sequential(nn.Linear(2 * d, 50), nn.Sigmoid(), nn.Linear(50, 5))
    weights = nn.ModuleList([W, U, U_f, head]).parameters()
    optimizer = torch.optim.Adagrad(
        weights, 0.025, weight_decay=1e-4, fused=options.device == "cpu"
    )

    def loss_of(pairs: np.ndarray) -> Tensor:
        words = ranges(data.offsets[pairs], np.diff(data.offsets)[pairs])
        words = words[np.argsort(-data.depths[words], kind="stable")]
        counts = np.bincount(data.depths[words])[::-1]
        place = np.zeros(len(data.depths), int)  # in its own level
        place[words] = ranges(np.zeros_like(counts), counts)
        parents = torch.as_tensor(place[data.parents[words]]).split(counts.tolist())
        inputs = W(vectors[torch.as_tensor(data.ids[words])]).split(counts.tolist())
        h = c = torch.zeros(0, d)
        for level, x in enumerate(inputs):
            gates, forget = x.split([3 * d, d], 1)
            remembered: Tensor | float = 0.0
            if level:
                above, zeros = parents[level - 1], torch.zeros(len(x), d)
                f = (forget.index_select(0, above) + U_f(h)).sigmoid()
                remembered = zeros.index_add(0, above, f * c)
                gates = gates + U(zeros.index_add(0, above, h))
            i, o, u = gates.chunk(3, 1)
            c = i.sigmoid() * u.tanh() + remembered
            h = o.sigmoid() * c.tanh()
        a, b = h.view(-1, 2, d).unbind(1)
        logits = head(torch.cat([a * b, (a - b).abs()], 1))
        return nn.functional.cross_entropy(logits, torch.as_tensor(data.targets[pairs]))

    def train(order: np.ndarray) -> float:
        losses = []
        for first in range(0, len(order), batch_size):
            loss = loss_of(order[first : first + batch_size])
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    return train
