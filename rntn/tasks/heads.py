"""Heads: from the vector of a node, or of a pair of sentences, to its outputs."""

from typing import Annotated, Any, ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Ge, Le
from jaxtyping import Array, Float

Vectors = Float[Array, "nodes dim"]
Outputs = Float[Array, "nodes outputs"]


class Head(nn.Module):
    """outputs = head(vectors), for all of a batch's nodes at once. A subclass writes `__call__`.

    For a pair of sentences, the vector is the two roots' vectors side by side.

    Args:
        outputs: How many numbers a node gets. In a config, the task sets this.

    >>> import flax.linen as nn
    >>> class Hidden(rntn.Head):
    ...     @nn.compact
    ...     def __call__(self, vectors):
    ...         return nn.Dense(self.outputs)(nn.relu(nn.Dense(64)(vectors)))
    """

    outputs: int

    sees_spans: ClassVar[bool] = False
    """Whether the mean of the encoder's vectors over a node's words follows the node's vector."""

    def __call__(self, vectors: Vectors) -> Outputs:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__(vectors) method")


class Softmax(Head):
    """The logits of a softmax classifier: z = W v + bias. With one output it is a regression.

    Args:
        outputs: The number of classes.
        initial: `corenlp` starts W at U(±1/√d) and the bias at U(0, 1).
        merged: For a classifier with more columns than classes, how many columns each class has.
            A class's probability is the sum of its columns'. Fine-tuning sets this.

    >>> rntn.Softmax(5).outputs
    5
    """

    initial: Literal["lecun", "corenlp"] = "lecun"
    merged: tuple[int, ...] = ()

    @nn.compact
    def __call__(self, vectors: Vectors) -> Outputs:
        initial: Any = nn.initializers.lecun_normal(), nn.initializers.zeros
        if self.initial == "corenlp":
            initial = (
                nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform"),
                jax.random.uniform,
            )
        columns = sum(self.merged) or self.outputs
        kernel = self.param("kernel", initial[0], (vectors.shape[1], columns))
        # Classes come first in memory, because reducing over a short last axis is slow.
        # The barrier keeps XLA from turning the kernel's gradient into a slow, transposed product.
        transposed = jax.lax.optimization_barrier(kernel.T)
        logits = transposed @ vectors.T + self.param("bias", initial[1], (columns,))[:, None]
        if self.merged:
            classes = jnp.split(logits, np.cumsum(self.merged)[:-1])
            logits = jnp.stack([jax.nn.logsumexp(each, 0) for each in classes])
        return logits.T


class SpanSoftmax(Softmax):
    """z = W [v; mean of the node's leaves] + bias

    The mean gives each leaf a short path to the loss, which speeds the fine-tuning of an encoder.

    Args:
        outputs: The number of classes.

    >>> rntn.SpanSoftmax(5).sees_spans
    True
    """

    sees_spans: ClassVar[bool] = True


class PairHead(Head):
    """Tai et al. 2015: z = W₂ σ(W₁ [a ⊙ b; |a − b|] + bias₁) + bias₂, for the roots a and b.

    Args:
        outputs: The number of classes, or of points on the scale of scores.
        hidden: The width of the hidden layer.
        symmetric: If false, a − b is an input too, so that the order of the sentences can matter.

    >>> rntn.PairHead(5).hidden
    50
    """

    hidden: Annotated[int, Ge(1), Le(65536)] = 50
    symmetric: bool = True

    @nn.compact
    def __call__(self, vectors: Vectors) -> Outputs:
        a, b = jnp.split(vectors, 2, axis=1)
        compared = jnp.hstack([a * b, jnp.abs(a - b), *([] if self.symmetric else [a - b])])
        hidden = nn.sigmoid(nn.Dense(self.hidden, name="hidden")(compared))
        return nn.Dense(self.outputs, name="output")(hidden)
