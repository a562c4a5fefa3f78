"""The composers in PyTorch, batched by level, with sparse word tables: a peer to time against.

Levels go by depth, so a level reads only the level below it and no gradient is ever as large as
the batch. It has no dropout and no weight averaging, which spares it work that `rntn` does.
"""

from argparse import Namespace
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from rntn.trees.trees import Trees, ranges

State = tuple[Tensor, ...]


class TreeModel(nn.Module):
    def __init__(self, name: str, words: int, d: int, word_dim: int) -> None:
        super().__init__()
        self.name, self.d = name, d
        self.tables = nn.ModuleList(
            nn.Embedding.from_pretrained(0.1 * torch.randn(words, width), freeze=False, sparse=True)
            for width in ([d, d * d] if name == "mvrnn" else [word_dim])
        )
        self.W = nn.Linear(2 * d, 5 * d if name == "treelstm" else d)
        self.classifier = nn.Linear(d, 5)
        if name == "rntn":
            self.V = nn.Parameter(torch.randn(2 * d, 2 * d * d) / (8 * d))
        if name == "mvrnn":
            self.W_M = nn.Parameter(torch.eye(d).repeat(1, 2) / 2)
        if name == "treelstm":
            self.W_leaf = nn.Linear(word_dim, 3 * d)

    def leaves(self, words: Tensor) -> State:
        d, vectors = self.d, self.tables[0](words)
        if self.name == "treelstm":
            i, o, u = self.W_leaf(vectors).chunk(3, 1)
            c = i.sigmoid() * u.tanh()
            return o.sigmoid() * c.tanh(), c
        if self.name == "mvrnn":
            return vectors.tanh(), self.tables[1](words).view(-1, d, d) / d + torch.eye(d)
        return (vectors.tanh(),)

    def compose(self, pairs: State) -> State:
        """Rows 2i and 2i+1 of `pairs` are the children of parent i."""
        d, x = self.d, pairs[0].view(-1, 2 * self.d)
        if self.name == "rnn":
            return (self.W(x).tanh(),)
        if self.name == "rntn":
            quadratic = torch.bmm((x @ self.V).view(-1, d, 2 * d), x[:, :, None])[:, :, 0]
            return ((quadratic + self.W(x)).tanh(),)
        if self.name == "mvrnn":
            crossed = torch.bmm(pairs[1], x.view(-1, 2, d).flip(1).view(-1, d, 1)).view(-1, 2 * d)
            return self.W(crossed).tanh(), self.W_M @ pairs[1].view(-1, 2 * d, d)
        gates, u = self.W(x).split([4 * d, d], 1)
        i, o, f = gates.sigmoid().split([d, d, 2 * d], 1)
        c = i * u.tanh() + (f.reshape(-1, 2, d) * pairs[1].view(-1, 2, d)).sum(1)
        return o * c.tanh(), c


def trainer(
    name: str, trees: Trees, word_ids: np.ndarray, options: Namespace
) -> Callable[[np.ndarray], float]:
    """A function that trains on the given trees, in their order, and gives the mean loss."""
    torch.sparse.check_sparse_tensor_invariants.disable()
    dim, batch_size, device = options.dim, options.batch_size, options.device
    model = TreeModel(name, int(word_ids.max()) + 1, dim, options.word_dim or dim).to(device)
    dense = [value for key, value in model.named_parameters() if "tables" not in key]
    optimizers = [
        torch.optim.Adagrad(dense, lr=0.01, weight_decay=1e-4, fused=device == "cpu"),
        torch.optim.Adagrad(model.tables.parameters(), lr=0.05),
    ]

    def loss_of(members: np.ndarray) -> Tensor:
        nodes = ranges(trees.offsets[members], trees.sizes[members])
        # Deepest level first, and in each level its leaves first. Post-order keeps pairs adjacent.
        level = trees.depths[nodes].max() - trees.depths[nodes]
        group = 2 * level + ~trees.is_leaf[nodes]
        by_group, by_level = np.argsort(group, kind="stable"), np.argsort(level, kind="stable")
        counts = np.bincount(group, minlength=2 * level.max() + 2).reshape(-1, 2)
        place = np.empty_like(by_group)
        place[by_group] = ranges(np.zeros(len(counts), int), counts.sum(1))
        nodes = nodes[by_group]
        pairs = torch.as_tensor(place[by_level]).split(counts.sum(1).tolist())
        words = torch.as_tensor(word_ids[trees.starts[nodes[trees.is_leaf[nodes]]]])

        leaves = zip(
            *(part.split(counts[:, 0].tolist()) for part in model.leaves(words)), strict=True
        )
        levels = [next(leaves)]
        for order, own in zip(pairs, leaves, strict=False):
            parents = model.compose(tuple(part.index_select(0, order) for part in levels[-1]))
            levels.append(tuple(map(torch.cat, zip(own, parents, strict=True))))
        logits = model.classifier(torch.cat([state[0] for state in levels]))
        labels = torch.as_tensor(trees.labels[nodes], dtype=torch.long)
        return nn.functional.cross_entropy(logits, labels, reduction="sum") / batch_size

    def train(order: np.ndarray) -> float:
        losses = []
        for first in range(0, len(order), batch_size):
            loss = loss_of(order[first : first + batch_size])
            loss.backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    if device != "cpu":
        torch.set_default_device(device)
    return train
