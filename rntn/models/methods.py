"""A composer's Flax methods as pure functions, which the fold can call inside its loops."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
from jaxtyping import Array

from rntn.errors import InputError
from rntn.models.composer import Composer, Features, NaryComposer, Word

Variables = dict[str, Any]
"""`params`; `once`, for `Composer.once_a_batch`; and in training `noise`, with the dropout rate."""

_OWN_ARGUMENTS = {"leaf": 1, "compose": 2, "message": 2}


def call(
    composer: Composer, method: str, variables: Variables, seed: Any, features: Any, *inputs: Any
) -> Any:
    """One method on one node."""
    if "noise" in variables:
        variables = variables | {"noise": variables["noise"] | {"seed": seed}}
    return _apply(composer, method, variables, features, inputs, "noise")[0]


def with_constants(
    composer: Composer, variables: Variables, word: Word, node: Features
) -> Variables:
    """`variables` with the values of `once_a_batch`, which are found by composing one example."""
    found: Variables = {}

    def record(method: str, features: Any, *inputs: Any) -> Any:
        result, new = _apply(composer, method, variables, features, inputs, "once")
        found.update(new.get("once", {}))
        return result

    _call_each(composer, record, word, node)
    return variables | {"once": found}


def init_params(composer: Composer, key: Array, word: Word, node: Features) -> Variables:
    """The weights of all methods.

    Flax numbers the unnamed layers of each compact method from 0, so two methods would both use
    `Dense_0`. The later method's layer is therefore stored as `Dense_0@method`.
    """
    params: Variables = {}
    owners: dict[str, str] = {}

    def init(method: str, features: Any, *inputs: Any) -> Any:
        nonlocal key
        key, own_key = jax.random.split(key)
        unnamed = _UnnamedLayers(type(composer))
        with nn.intercept_methods(unnamed):
            arguments = _arguments(composer, method, features, inputs)
            result, new = composer.init_with_output(own_key, *arguments, method=method)
        for name, value in new.get("params", {}).items():
            owner = unnamed.owners.get(name, "")
            is_taken = owners.setdefault(name, owner) != owner
            params.setdefault(f"{name}@{method}" if is_taken else name, value)
        return result

    _call_each(composer, init, word, node)
    return params


def reads_syntax(composer: Composer) -> bool:
    """Whether a composer can tell trees apart that have the same words and binary shape."""
    takes_features = any(_takes_features(composer, method) for method in ("leaf", "compose"))
    return takes_features or isinstance(composer, NaryComposer)


def _call_each(composer: Composer, call: Callable[..., Any], word: Word, node: Features) -> None:
    """Call every method once, on a word and on a parent of two such words."""
    leaf = call("leaf", node, word)
    if isinstance(composer, NaryComposer):
        state = call("compose", node, leaf, call("message", node, leaf, call("zero_state", None)))
    else:
        state = call("compose", node.replace(left=node, right=node), leaf, leaf)
        call("node_loss", None, leaf, leaf, state)
    call("readout", None, state)


def _apply(
    composer: Composer, method: str, variables: Variables, features: Any, inputs: Any, mutable: str
) -> Any:
    params, suffix = variables["params"], f"@{method}"
    own = {name.removesuffix(suffix): params[name] for name in params if name.endswith(suffix)}
    arguments = _arguments(composer, method, features, inputs)
    variables = variables | {"params": {**params, **own}}
    return composer.apply(variables, *arguments, method=method, mutable=mutable)


def _arguments(composer: Composer, method: str, features: Any, inputs: Any) -> tuple[Any, ...]:
    return (*inputs, features) if _takes_features(composer, method) else inputs


def _takes_features(composer: Composer, method: str) -> bool:
    if method not in _OWN_ARGUMENTS:
        return False
    extra = list(inspect.signature(getattr(composer, method)).parameters.values())
    return any(
        each.kind is each.POSITIONAL_OR_KEYWORD and each.default in (each.empty, None)
        for each in extra[_OWN_ARGUMENTS[method] :][:1]
    )


class _UnnamedLayers:
    """A Flax interceptor that notes which compact method each unnamed layer was made in."""

    def __init__(self, composer: type[Composer]) -> None:
        self.composer, self.method = composer, ""
        self.owners: dict[str, str] = {}

    def __call__(self, proceed: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        module, outer = context.module, self.method
        if module.path == () and not outer:
            is_compact = hasattr(getattr(self.composer, context.method_name, None), "compact")
            self.method = context.method_name if is_compact else ""
        elif len(module.path) == 1 and re.fullmatch(rf"{type(module).__name__}_\d+", module.name):
            owner = self.owners.setdefault(module.name, outer)
            if owner != outer:
                raise InputError(
                    f"{owner} and {outer} of {self.composer.__name__} would share the weights of "
                    f"{module.name}; give each layer a name="
                )
        try:
            return proceed(*args, **kwargs)
        finally:
            self.method = outer
