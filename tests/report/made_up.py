"""Runs that were never trained: in memory, and as folders."""

import json
from functools import cache

import numpy as np
import yaml

from rntn import parse_trees
from rntn.reports.systems import System
from rntn.reports.trials import Predicted
from rntn.storage import digest, write_arrays

SPLIT = {"name": "standard", "k": 5, "fold": 0, "dev_share": 0.1, "fraction": 1.0, "seed": 0}


@cache
def sentences(count=100, first=0):
    return parse_trees([f"(4 w{at})" for at in range(first, first + count)])


def config_of(**settings):
    """`model__dim=3` stands for `model.dim=3`."""
    config = {"model": {"name": "rnn"}, "embedding": {"name": "random"}, "seed": 0, "split": SPLIT}
    for key, value in settings.items():
        group, _, name = key.partition("__")
        config[group] = config.get(group, {}) | {name: value} if name else value
    config["model"] = {"_target_": f"rntn.models.{config['model']['name']}"} | config["model"]
    return config


def answered(trees, right):
    """Probabilities that get the first `right` sentences right, or those that a mask marks."""
    right = np.arange(len(trees)) < right if np.isscalar(right) else right
    return trees, np.eye(5)[np.where(right, 4, 0)]


def trial(right=50, trees=None, **settings):
    predictions = answered(trees or sentences(), right)
    return Predicted.of({"dev": predictions, "test": predictions}, config_of(**settings))


def system(name, *rights):
    return System(name, [trial(right, seed=seed) for seed, right in enumerate(rights)])


def write_run(
    root, right=50, dev=None, *, text="a", size=100, code=None, version=2, notes=None, **settings
):
    """A finished run's folder. `text` stands for the content of its training file."""
    config = config_of(**{"data__name": "files", "data__train": "/data/a.txt"} | settings)
    split, folder = config["split"], root / f"run{len(list(root.glob('*'))):03}"
    cut = (split["fold"], split["seed"]) if split["name"] != "standard" else (0, 0)
    splits = {
        "dev": answered(sentences(size, 1000 * (1 + cut[0] + 10 * cut[1])), dev or right),
        "test": answered(sentences(), right),
    }
    data = {name: trees.content_hash for name, (trees, _) in splits.items()}
    data["train"] = digest([text, cut, split["fraction"]])
    code = {"engine": "e", "model": config["model"]["name"]} | (code or {})
    metrics = Predicted.of(splits, config).metrics | {"status": "finished", "data": data}
    metrics |= {"source": digest(code), "format_version": version}
    if version > 1:
        metrics |= {"code": code, "pool": {"train": text, "test": data["test"]}}
    else:
        for name in splits:
            metrics[name] = {k: v for k, v in metrics[name].items() if "_root" in k or "_all" in k}
    used = {key: value for key, value in config.items() if key not in ("data", "split", "out")}
    identity = used | {"data": data, "source": metrics["source"]}
    (folder / "predictions").mkdir(parents=True)
    for name, (trees, rows) in splits.items():
        arrays = {key: getattr(trees, key) for key in ("lengths", "labels", "offsets")}
        # Every seed that is used moves the probabilities a little.
        arrays["probabilities"] = (rows + 1e-3 * config["seed"]).astype(np.float32)
        write_arrays(folder / "predictions" / f"{name}.safetensors", arrays, list(trees.words))
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    (folder / "identity.json").write_text(json.dumps(identity))
    (folder / "metrics.json").write_text(json.dumps(metrics | (notes or {})))
    loss = settings.get("train__loss", 1)
    history = ({"epoch": at, "loss": loss / at, "dev": metrics["dev"]} for at in (1, 2))
    (folder / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in history))
    return folder


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))
