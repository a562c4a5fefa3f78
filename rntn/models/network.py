"""Word tables, a composer on the fold, and one softmax for all nodes."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, UInt32

from rntn.models.composer import Composer, State
from rntn.models.fold import States, children_of, fold, take
from rntn.models.noise import Dropout, dropout, dropped, fold_in
from rntn.trees.batches import Batch

Params = dict[str, Any]
"""`composer`, `classifier` and, if pretrained vectors have one, `projection`."""
Tables = dict[str, Any]
"""A row for each word: the composer's `word_shapes` and, if there are any, `pretrained` vectors."""


class Outputs(NamedTuple):
    vectors: Float[Array, "rows dim"]
    logits: Float[Array, "classes rows"]
    """Classes come first because reducing over a short last axis is slow."""
    node_losses: Float[Array, " inner"]


@dataclass(frozen=True)
class Network:
    composer: Composer
    classes: int
    projected_dim: int = 0
    """The width of the pretrained vectors, if they pass through a projection."""
    plain_autodiff: bool = False

    def init(self, key: Array) -> Params:
        composer_key, classifier_key, projection_key = jax.random.split(key, 3)
        word = {name: jnp.zeros(shape) for name, shape in self.composer.word_shapes().items()}

        def use_every_method(composer: Composer) -> Array:
            leaf = composer.leaf(word)
            composer.node_loss(leaf, leaf, composer.compose(leaf, leaf))
            return composer.readout(leaf)

        vector, variables = self.composer.init_with_output(composer_key, method=use_every_method)
        params = {
            "composer": variables.get("params", {}),
            "classifier": nn.Dense(self.classes).init(classifier_key, vector)["params"],
        }
        if self.projected_dim:
            shape = self.projected_dim, len(word["vector"])
            params["projection"] = nn.initializers.lecun_normal()(projection_key, shape)
        return params

    def __call__(
        self,
        params: Params,
        rows: Tables,
        batch: Batch,
        window: int,
        rates: Dropout | None = None,
        seed: UInt32[ArrayLike, ""] = 0,
    ) -> Outputs:
        """`rows` are those of `batch.words`. Without `rates`, nothing is dropped."""
        size = len(batch.slots)
        node_seeds = fold_in(jnp.asarray(seed, jnp.uint32), batch.nodes)
        seeds = {name: fold_in(node_seeds, place) for place, name in enumerate(Dropout._fields)}

        def drop(x: Array, place: str) -> Array:
            if rates is None:
                return x
            return dropout(x, seeds[place][: len(x)], getattr(rates, place))

        # A dropped word keeps its pretrained vector, just as a word unseen in training does.
        slots: ArrayLike = batch.slots
        if rates is not None:
            slots = jnp.where(dropped(seeds["word"][:size], rates.word), 0, slots)
        words = take({name: rows[name] for name in self.composer.word_shapes()}, slots)
        if "pretrained" in rows:
            pretrained = drop(take(rows["pretrained"], batch.slots), "pretrained")
            words["vector"] += projected(pretrained, params)
        words["vector"] = drop(words["vector"], "leaf")

        shared = {"params": params["composer"]}
        if rates is not None:
            shared["noise"] = {"rate": rates.cell}
        leaves = self._each("leaf", shared, words, seeds["cell"][:size])
        leaf = jax.tree.map(lambda rows: rows[0], leaves)
        shared |= self.composer.apply(shared, leaf, leaf, method="compose", mutable="once")[1]
        compose = partial(self._each, "compose")
        states = fold(
            compose, window, shared, leaves, seeds["cell"][size:], batch, self.plain_autodiff
        )

        vectors = self._each("readout", shared, states, seeds["leaf"])
        classifier = params["classifier"]
        logits = classifier["kernel"].T @ drop(vectors, "output").T + classifier["bias"][:, None]
        parents = jax.tree.map(lambda rows: rows[size:], states)
        family = *children_of(states, batch.children), parents
        return Outputs(
            vectors, logits, self._each("node_loss", shared, *family, seeds["word"][size:])
        )

    def _each(self, method: str, shared: dict[str, Any], *arguments: States) -> States:
        """A composer's method on every row. The last argument is the rows' dropout seeds."""

        def one(*node: State) -> State:
            variables = shared
            if "noise" in shared:
                variables = shared | {"noise": shared["noise"] | {"seed": node[-1]}}
            return self.composer.apply(variables, *node[:-1], method=method, mutable="noise")[0]

        return jax.vmap(one)(*arguments)


def projected(pretrained: Any, params: Params) -> Any:
    return pretrained @ params["projection"] if "projection" in params else pretrained


def rows_of(tables: Any, batch: Batch) -> Any:
    """The rows of a batch's words. A word past the end of a table takes the unknown word's."""
    return jax.tree.map(
        lambda table: take(table, jnp.where(batch.words < len(table), batch.words, 0)), tables
    )
