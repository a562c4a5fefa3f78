"""One tree model's training, put together from its settings and its data."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from rntn.errors import InputError
from rntn.models import plugins
from rntn.models.composer import Composer
from rntn.models.encoders.words import TUNED, Encoder, Tables
from rntn.models.model import Model
from rntn.models.network import Params, TreeModel
from rntn.tasks.heads import Head
from rntn.tasks.task import Task
from rntn.training.epoch import RunState, Trainer
from rntn.training.finetune import classifier_columns, merging, transferred
from rntn.training.fit import Training
from rntn.training.initialise import initial_weights
from rntn.training.optimizers import Optimizer
from rntn.training.prepared import PreparedData
from rntn.training.settings import (
    FinetuneSettings,
    TrainingSettings,
    hyperparameters,
)
from rntn.training.step import Learner, TrainState, joined, split
from rntn.training.stepwise import StepwiseTraining
from rntn.trees.batches import has_target
from rntn.trees.trees import UNLABELLED

# A run has diverged if an epoch's loss is this many times that of the untrained model.
_DIVERGED = 200


@dataclass(frozen=True, eq=False)
class Trial:
    settings: TrainingSettings
    data: PreparedData
    initial: Model
    trainer: Trainer
    """Equal for runs that can share a compiled program."""
    first: RunState

    @classmethod
    def of(
        cls,
        settings: TrainingSettings,
        task: Task,
        data: PreparedData,
        data_seed: int,
        init: Model | None = None,
        project: bool = True,
        freeze: bool = True,
    ) -> "Trial":
        """`project` and `freeze` say how pretrained vectors are used."""
        head = task.head()
        if settings.head.get("_target_"):
            head = plugins.build(settings.head, Head, outputs=task.outputs)
        columns = classifier_columns(init, head, task, data.splits["train"]) if init else None
        network = TreeModel(
            plugins.build(settings.encoder, Encoder, vocabulary=data.vocabulary),
            plugins.build(settings.model, Composer),
            merging(head, columns),
        )
        weights = initial_weights(
            *(network, data.held_out["dev"][0], data.learned, data.pretrained, project),
            *(settings.train.word_scale, settings.seed),
        )
        model = Model(network, weights, task)
        model = transferred(init, model, columns) if init else model

        params, tables = split(model.params)
        tables = {name: rows[: data.learned] for name, rows in tables.items()}
        frozen = {}
        if data.pretrained is not None and freeze:
            frozen["pretrained"] = jax.device_put(tables.pop("pretrained"))
        optimizer, traced = Optimizer.of(
            settings.optimizer, settings.schedule.name, network.composer.tensors
        )
        hyper = hyperparameters(
            *(settings.optimizer, settings.schedule, settings.regularise, settings.train),
            settings.finetune if init else FinetuneSettings(),
        )
        steps = settings.train.epochs * data.sampler.steps
        hyper |= {"optimizer": traced, "steps": np.float32(steps)}
        if settings.train.class_weights is not None:
            hyper["class_weights"] = class_weights(
                settings.train.class_weights, data.sampler.examples.targets, task
            )
        optimizer = replace(optimizer, tunes_encoder=TUNED in params["encoder"])
        learner = Learner(network, task, optimizer, trains_words=settings.optimizer.word_lr != 0)
        state = jax.jit(Learner.init, static_argnums=0)(learner, params, tables, hyper)
        if optimizer.tunes_encoder:
            # One copy of these is enough. The first step uses them up, and `initial` with them.
            params["encoder"][TUNED] = state.params["encoder"][TUNED]
            model = replace(model, params=joined(params, split(model.params)[1]))
        first = RunState(state, hyper, settings.seed, data_seed, epoch=1)
        return cls(settings, data, model, Trainer(learner, data.sampler, frozen), first)

    def model(self, params: Params, trained: Tables) -> Model:
        """The initial model, with trained weights in place of the first rows of its tables."""
        _, tables = split(self.initial.params)
        for name, rows in trained.items():
            beyond = tables[name][len(rows) :]
            tables[name] = np.concatenate([rows, beyond]) if len(beyond) else rows
        return replace(self.initial, params=joined(params, tables))

    def scored(self, model: Model, split: str) -> tuple[dict[str, float], np.ndarray]:
        return model.scored(self.data.splits[split], self.data.held_out[split])

    def labels(self, model: Model, split: str, scored: np.ndarray) -> np.ndarray | None:
        """Every node's predicted class, or None if the task has no classes."""
        trees = self.data.splits[split]
        if scored.shape[1] != len(model.class_names):
            return None
        if model.task.pairs or len(scored) == len(trees.labels):
            labels = np.full_like(trees.labels, UNLABELLED)
            labels[trees.scored] = scored.argmax(1)
            return np.where(trees.depths > 0, UNLABELLED, labels) if model.task.pairs else labels
        return model.labels(trees, self.data.held_out[split])

    def training(
        self, select: str, start: dict[str, float], **options: Any
    ) -> Training[TrainState]:
        """`start` is the initial model's dev metrics. `options` go to `Training`."""
        loop, sign = self.settings.train, self.initial.task.sign(select)
        examples = self.data.sampler.examples
        lengths = examples.trees.lengths[has_target(examples.targets)].astype(float)
        weight = np.sum(lengths**loop.length_power) / len(examples.trees)
        weight *= max(loop.root_weight, 1) * np.max(self.first.hyper.get("class_weights", 1))
        weight += (
            self.initial.network.composer.reconstruction
            * len(examples.word_ids)
            / len(examples.trees)
        )
        return (StepwiseTraining if self.initial.network.encoder.fine_tunes else Training)(
            self.first.state,
            loop.epochs,
            weights=lambda state: state.weights,
            evaluate=lambda weights: {"dev": self.scored(self.model(*weights), "dev")[0]},
            score=lambda line: sign * line["dev"][select],
            start_score=sign * start[select] if loop.init else -np.inf,
            patience=loop.patience,
            loss_ceiling=_DIVERGED * max(abs(start["loss"]), 1) * max(weight, 1),
            advice="lower optimizer.lr or optimizer.word_lr, or set optimizer.clip",
            **options,
        )


def class_weights(setting: Any, targets: np.ndarray, task: Task) -> np.ndarray:
    """`balanced` gives every class the same total weight, and the nodes a mean weight of 1."""
    if not (classes := len(task.class_names)):
        raise InputError("train.class_weights needs a task with classes")
    if setting != "balanced":
        if len(setting) != classes:
            raise InputError(
                f"train.class_weights has {len(setting)} weights for {classes} classes"
            )
        if not any(setting):
            raise InputError("train.class_weights needs a weight above 0")
        return np.float32(setting)  # type: ignore[return-value]
    targets = targets[has_target(targets)]
    counts = targets.sum(0) if targets.ndim > 1 else np.bincount(targets, minlength=classes)
    return np.float32(counts.sum() / np.count_nonzero(counts) / np.where(counts, counts, np.inf))  # type: ignore[return-value]
