"""Composing configs with Hydra, and the typed settings that they become."""

from typing import Any

from omegaconf import OmegaConf


def _if_adagrad(value: float, *, _parent_: Any) -> float | None:
    """`${if_adagrad:0.2}` is null under any other optimiser, which such a rate would ruin."""
    return value if _parent_.get("name") == "adagrad" else None


OmegaConf.register_new_resolver("if_adagrad", _if_adagrad, replace=True)
