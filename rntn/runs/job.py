"""From a config to a job: checked, with its data read, its identity known and its folder named."""

import inspect
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rntn.config.compose import compose
from rntn.config.schema import TrainSettings, check
from rntn.data.dataset import Dataset
from rntn.data.loading import read_source
from rntn.data.settings import DataSettings, SplitSettings
from rntn.data.teaching import Teaching
from rntn.errors import InputError
from rntn.models import plugins
from rntn.models.composer import Composer, NaryComposer
from rntn.models.encoders.words import Encoder
from rntn.models.methods import reads_syntax
from rntn.models.model import Model, gold_of
from rntn.runs.claiming import folder_for
from rntn.runs.embedding import embedding_identity
from rntn.runs.identity import code_of, identity_of
from rntn.runs.starting import StartingModel, cut_unseen
from rntn.settings import Config
from rntn.storage import digest
from rntn.tasks.heads import PairHead
from rntn.tasks.task import Task, checked_targets
from rntn.text.vocabulary import Vocabulary
from rntn.training.callbacks import Callback
from rntn.training.optimizers import Optimizer
from rntn.training.trial import class_weights
from rntn.trees.trees import UNLABELLED

_TASKS = {
    "classify": "rntn.tasks.classify.Classify",
    "regress": "rntn.tasks.regress.Regress",
    "pairs": "rntn.tasks.pairs.Pairs",
}


@dataclass(frozen=True, eq=False)
class Job:
    config: Config
    settings: TrainSettings
    dataset: Dataset
    task: Task
    init: Model | None
    select: str
    """The dev metric that picks the epoch."""
    code: dict[str, str]
    """The fingerprint of each part of the code."""
    identity: dict[str, Any]
    folder: Path
    teaching: Teaching | None = None

    @property
    def named_by_identity(self) -> bool:
        return bool(self.settings.sweep) or self.settings.out is None

    @property
    def encoder(self) -> Encoder:
        """The encoder, with no words yet."""
        return _wordless(self.settings.encoder)

    @property
    def is_nary(self) -> bool:
        return issubclass(plugins.find(self.settings.model["_target_"]), NaryComposer)

    @property
    def data_key(self) -> str:
        """The same for jobs that can share their words, vectors and batches."""
        shared = [
            self.identity.get(key)
            for key in ("embedding", "init", "batch_size", "task", "teaching")
        ]
        if type(self.encoder).inputs is not Encoder.inputs:
            shared.append(self.identity["encoder"])
        data = self.dataset.hashes, self.identity["data"], self.settings.train.batches
        return digest([shared, data, self.is_nary])

    @property
    def program_key(self) -> str:
        """The same for jobs that can also share one compiled program."""
        settings = self.settings
        optimizer, traced = Optimizer.of(settings.optimizer, settings.schedule.name)
        optional = settings.optimizer.clip, settings.optimizer.word_lr, settings.train.class_weights
        structure = [
            repr(optimizer),
            settings.optimizer.word_lr == 0,
            list(traced),
            [each is None for each in optional],
        ]
        return self.data_key + digest([settings.model, settings.encoder, settings.head, structure])

    def callback(self) -> Callback:
        logger = dict(self.settings.logger)
        if not logger.get("_target_"):
            return Callback()
        # In a config, `name` labels the choice. A constructor that takes one is given it too.
        takes_name = "name" in inspect.signature(plugins.find(logger["_target_"])).parameters
        name = {"name": logger["name"]} if takes_name and "name" in logger else {}
        try:
            return plugins.build(logger, Callback, **name)
        except TypeError as error:
            raise InputError(f"logger={logger.get('name', logger['_target_'])}: {error}") from error


class Planner:
    """Plans the jobs of one command, reading each input once."""

    def __init__(self) -> None:
        self._source = cache(read_source)
        self._dataset = cache(self._cut)
        self._embedding = cache(embedding_identity)
        self._init = cache(StartingModel.read)
        self._task = cache(_fitted)

    def __call__(self, config: Config) -> Job:
        settings = check(config)
        loop = settings.train
        init = self._init(loop.init) if loop.init else None
        if init and init.is_bundled and _has_default_network(settings):
            # Its architecture may change between releases, so a command need not spell it out.
            settings = check(config | init.architecture())
        settings = replace(settings, encoder=_encoder_for(settings))
        Optimizer.of(settings.optimizer, settings.schedule.name)
        if init:
            init.check_fits(settings.model, settings.encoder)
        embedding = self._embedding(settings.embedding)
        wants_scores = plugins.find(settings.task["_target_"]).wants_scores
        data = replace(settings.data, seed=None)
        if data.corpora and not data.teacher:
            raise InputError("data.unlabelled needs a run to label it: add data.teacher=RUN")
        teacher = self._init(data.teacher) if data.teacher else None
        untaught = replace(data, teacher=None, unlabelled=None, unlabelled_words=None, gold_share=0)
        dataset = self._dataset(untaught, settings.split, init, teacher, wants_scores)
        teaching = Teaching(teacher.model, teacher.hashes, data, dataset) if teacher else None
        settings = replace(settings, task=_task_for(settings.task, dataset))
        task, metrics = self._task(plugins.build(settings.task, Task), dataset)
        _check_fits(settings, task, dataset)
        composer = plugins.build(settings.model, Composer)
        if composer.reconstruction and isinstance(composer, NaryComposer):
            raise InputError("model.reconstruction needs a composer of two children")
        if composer.needs_categories and not {"category", "relation"} & set(dataset.train.features):
            raise InputError(
                f"model={settings.model['name']} needs trees with syntactic categories or "
                "relations, and these have none"
            )

        code = code_of(settings)
        identity = identity_of(settings, dataset, reads_syntax(composer), embedding, init, code)
        identity |= {"teaching": teaching.identity()} if teaching else {}
        label = f"{settings.model['name']}-{settings.embedding.name}-seed{settings.seed}"
        folder = folder_for(config, label, identity, f"-e{loop.epochs}")
        config = config | {
            key: getattr(settings, key) for key in ("model", "encoder", "head", "task")
        }
        config["optimizer"] = {"name": settings.optimizer.name} | config["optimizer"]
        select = _select(loop.select, task, metrics)
        job = Job(
            config,
            settings,
            dataset,
            task,
            init.model if init else None,
            select,
            code,
            identity,
            folder,
            teaching,
        )
        if logger := settings.logger.get("_target_"):
            job.callback()
            plugins.remember(logger, identity["source"])
        return job

    def _cut(
        self,
        data: DataSettings,
        split: SplitSettings,
        init: StartingModel | None,
        teacher: StartingModel | None,
        scores: bool,
    ) -> Dataset:
        source = self._source(replace(data, shape="gold", supervision="phrases"), scores)
        models = {role: each for role, each in (("init", init), ("teacher", teacher)) if each}
        return cut_unseen(source, data, split, models)


def _has_default_network(settings: TrainSettings) -> bool:
    default = check(compose("train"))
    return (settings.model, settings.encoder) == (default.model, default.encoder)


def _wordless(encoder: Config) -> Encoder:
    return plugins.build(encoder, Encoder, vocabulary=Vocabulary(()))


def _encoder_for(settings: TrainSettings) -> Config:
    """The encoder's section, with the run's precision and the exact version of what it reads."""
    section, precision = settings.encoder, settings.train.precision
    if hasattr(plugins.find(section["_target_"]), "precision"):
        section = section | {"precision": precision}
    elif precision != "float32":
        raise InputError(f"train.precision={precision} needs encoder=pretrained")
    encoder = _wordless(section)
    if not encoder.uses_word_vectors and settings.embedding.name != "random":
        raise InputError(f"embedding={settings.embedding.name}: this encoder uses no word vectors")
    return section if (pinned := encoder.pinned()) is encoder else plugins.described(pinned)


def _task_for(section: Config, dataset: Dataset) -> Config:
    """The default task gives way to one that fits pairs, or labels that are real numbers."""
    has_pairs = "pair" in dataset.train.features
    if section["_target_"] == _TASKS["classify"] and (has_pairs or not dataset.class_names):
        name = "pairs" if has_pairs else "regress"
        return {"name": name, "_target_": _TASKS[name]}
    if plugins.find(section["_target_"]).pairs != has_pairs:
        advice = (
            "use task=pairs" if has_pairs else "give a table with two text columns, or data=sick"
        )
        kind = "pairs of sentences" if has_pairs else "single texts"
        raise InputError(
            f"task={section['name']} does not fit this data, which has {kind}; {advice}"
        )
    return section


def _fitted(task: Task, dataset: Dataset) -> tuple[Task, list[str]]:
    """The task fitted to the training data, and the names of the metrics that it gives on dev."""
    own_names, task = task.class_names, task.fitted(dataset.train, dataset.class_names)
    targets, labels = checked_targets(task, dataset.train), dataset.train.labels
    borrows_names = not own_names and task.class_names == tuple(dataset.class_names)
    has_fewer = targets.dtype.kind == "i" and targets.max() + 1 < len(task.class_names)
    if borrows_names and has_fewer and (targets != labels)[targets != UNLABELLED].any():
        raise InputError(
            f"task={task.name} has other classes than the data; name them in its class_names"
        )
    gold = gold_of(dataset.dev, task)
    if not len(gold.targets):
        raise InputError(f"the dev trees have no targets for task={task.name}")
    like = jax.eval_shape(task.predict, np.zeros((1, task.outputs), np.float32))
    guesses = np.random.default_rng(0).random((len(gold.targets), like.size), np.float32)
    names = ["loss", *task.metrics(guesses / guesses.sum(1, keepdims=True), gold)]
    return task, [name for name in names if not name.endswith("_count") and name != "majority"]


def _check_fits(settings: TrainSettings, task: Task, dataset: Dataset) -> None:
    """Refuse settings that mean nothing for this task."""
    if settings.train.class_weights is not None:
        class_weights(settings.train.class_weights, task.targets(dataset.train), task)
    if settings.train.label_smoothing and not task.class_names:
        raise InputError("train.label_smoothing needs a task with classes")
    head = settings.head.get("_target_")
    if head and issubclass(plugins.find(head), PairHead) and not task.pairs:
        raise InputError(f"head={settings.head['name']} is for pairs, and these are single texts")


def _select(metric: str, task: Task, choices: list[str]) -> str:
    if metric == "mean":
        if task.select in ("mean", "pearson"):  # A subclass may lack the metric that it inherits.
            return next(name for name in (task.select, "mean", "loss") if name in choices)
        metric = task.select
    if len(task.class_names) == 2 and metric.startswith("fine_"):
        metric = metric.replace("fine", "binary")
    if metric not in choices:
        raise InputError(f"train.select={metric}: this dev set has only {', '.join(choices)}")
    return metric
