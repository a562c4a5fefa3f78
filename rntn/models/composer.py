"""What a composer is: how one word, and one pair of children, become a state."""

from collections.abc import Callable
from typing import Annotated, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from annotated_types import Ge, Le
from jaxtyping import Array, Float

from rntn.models.noise import dropout, fold_in

Vector = Float[Array, " dim"]
Word = dict[str, Array]
State = Any
"""Any pytree of float arrays, of one shape for leaves and parents."""


class Composer(nn.Module):
    """Subclasses write `compose`, and whichever of the other methods they do differently.

    Every method sees a single node. Batching and gradients are the fold's work. Any method may be
    `nn.compact`; name the layers, since all methods share one set of parameters.
    """

    dim: Annotated[int, Ge(1), Le(4096)]
    reconstruction: Annotated[float, Ge(0)] = 0.0

    def compose(self, left: State, right: State) -> State:
        raise NotImplementedError(f"{type(self).__name__} needs a compose(left, right) method")

    def word_shapes(self) -> dict[str, tuple[int, ...]]:
        """What is learned for each word. Pretrained vectors and dropout act on `vector`."""
        return {"vector": (self.dim,)}

    def leaf(self, word: Word) -> State:
        return jnp.tanh(word["vector"])

    def readout(self, state: State) -> Vector:
        """The vector that the classifier sees."""
        return state

    @nn.compact
    def node_loss(self, left: State, right: State, parent: State) -> Float[Array, ""]:
        """An extra loss at each inner node: here the autoencoder's of Socher et al. 2011."""
        if not self.reconstruction:
            return jnp.zeros(())
        children = jnp.concatenate([self.readout(left), self.readout(right)])
        decoded = nn.Dense(len(children), name="decoder")(self.readout(parent))
        return self.reconstruction * jnp.sum((decoded - children) ** 2) / 2

    def dropout(self, x: Array) -> Array:
        """Dropout at the rate `regularise.cell_dropout`, with a new mask at each call."""
        if not self.has_variable("noise", "seed"):
            return x
        seed = fold_in(self.get_variable("noise", "seed"), 0)
        self.put_variable("noise", "seed", seed)
        return dropout(x, seed, self.get_variable("noise", "rate"))

    def once_a_batch(self, name: str, compute: Callable[[], Any]) -> Any:
        """In `compose`: a value that depends on parameters alone, kept out of the fold's loop."""
        return self.variable("once", name, compute).value


def near_sum(key: Array, shape: Any, dtype: Any = float) -> Float[Array, "2*dim dim"]:
    """Initial weights that roughly add two children, as CoreNLP's `[I, I]` plus noise does."""
    dim = shape[1]
    noise = jax.random.uniform(key, shape, dtype, minval=-1) / (2 * dim**0.5)
    return jnp.tile(jnp.eye(dim), (2, 1)) + noise
