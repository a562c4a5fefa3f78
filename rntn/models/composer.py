"""What a composer is: how one word, and one pair of children, become a state."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from annotated_types import Ge, Le
from flax import struct
from jaxtyping import Array, Float, Int

from rntn.models.noise import dropout, fold_in

Vector = Float[Array, " dim"]
Word = dict[str, Array]
State = Any
"""Any pytree of float arrays, of one shape for leaves and parents."""


class Features(struct.PyTreeNode):
    """What a composer may know of a node besides its children's states.

    A method is given them if it has one more argument: `compose(left, right, features)`. An id is
    0 if the trees lack that feature, or if its value was not seen in training.

    Attributes:
        length: How many words the node spans.
        category: The id of its syntactic category, below `categories`.
        relation: The id of its relation to its parent, below `relations`.
        rule: The id of the pair of its children's categories, below `rules`.
        head: The vector of its head word. Phrases of a constituency tree have zeros.
        head_id: That word's id in the vocabulary.
        left: The features of the left child, in `compose`; otherwise None.
        right: The same for the right child.

    >>> class ByLength(rntn.Composer):
    ...     def compose(self, b, c, features):
    ...         return (features.left.length * b + features.right.length * c) / features.length
    """

    length: Int[Array, ""]
    category: Int[Array, ""]
    relation: Int[Array, ""]
    rule: Int[Array, ""]
    head: Vector
    head_id: Int[Array, ""]
    left: Any = None
    right: Any = None
    categories: int = struct.field(pytree_node=False, default=1)
    relations: int = struct.field(pytree_node=False, default=1)
    rules: int = struct.field(pytree_node=False, default=1)


class Composer(nn.Module):
    """How a word, and a pair of children, become a state: p = compose(left, right).

    A subclass writes `compose`, and whichever other methods it does differently. Every method sees
    a single node, and the fold does the batching. Any method may be `nn.compact`. Methods share a
    layer if they give it the same `name=`; an unnamed layer belongs to its own method.

    Args:
        dim: The width of a state.
        reconstruction: The weight of the autoencoder's loss in `node_loss`.

    >>> class Sum(rntn.Composer):
    ...     def compose(self, left, right):
    ...         return left + right
    >>> Sum(dim=8).word_shapes()
    {'vector': (8,)}
    """

    dim: Annotated[int, Ge(1), Le(4096)]
    reconstruction: Annotated[float, Ge(0)] = 0.0

    tensors: ClassVar[tuple[str, ...]] = ()
    """The weights that get `regularise.l2_tensor` and `optimizer.tensor_lr_scale`, by name."""
    needs_categories: ClassVar[bool] = False

    def compose(self, left: State, right: State) -> State:
        """A parent's state. Add a third argument to be given the node's `Features`."""
        raise NotImplementedError(f"{type(self).__name__} needs a compose(left, right) method")

    def word_shapes(self) -> dict[str, tuple[int, ...]]:
        """What is learned for each word. Pretrained vectors and dropout act on `vector`."""
        return {"vector": (self.dim,)}

    def leaf(self, word: Word) -> State:
        """A word's state, from its entries of `word_shapes`: by default tanh(vector)."""
        return jnp.tanh(word["vector"])

    def readout(self, state: State) -> Vector:
        """The vector that the head sees."""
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


class NaryComposer(Composer):
    """A composer for any number of children: p = compose(x, Σₖ message(x, childₖ)).

    x is what `leaf` makes of the node's own word, and zeros at a node that has no word. A node
    with no children has a sum of zeros. `message` may take one more argument, the child's
    `Features`, and `compose` the node's own.

    Args:
        dim: The width of a state.

    >>> import jax.numpy as jnp
    >>> class Mean(rntn.NaryComposer):
    ...     def message(self, word, child):
    ...         return child, jnp.ones(())
    ...
    ...     def compose(self, word, messages):
    ...         total, children = messages
    ...         return (word + total) / (1 + children)
    """

    def message(self, word: Any, child: State) -> Any:
        """What a child sends to its parent, whose word is given: by default its state."""
        return child

    def compose(self, word: Any, messages: Any) -> State:
        """A node's state, from its word and the sum of its children's messages."""
        raise NotImplementedError(f"{type(self).__name__} needs a compose(word, messages) method")

    def zero_state(self) -> State:
        """Zeros in the shapes of a state. Write this if a state is not a vector of `dim`."""
        return jnp.zeros(self.dim)


def near_sum(key: Array, shape: Any, dtype: Any = float) -> Float[Array, "2*dim dim"]:
    """Initial weights that roughly add two children, as CoreNLP's `[I, I]` plus noise does."""
    dim = shape[1]
    noise = jax.random.uniform(key, shape, dtype, minval=-1) / (2 * dim**0.5)
    return jnp.tile(jnp.eye(dim), (2, 1)) + noise
