"""`rntn.load_dataset`: the data set that a config describes."""

from rntn.config.compose import compose
from rntn.data.dataset import Dataset
from rntn.data.loading import Source, cut, read_source
from rntn.data.settings import DataSettings, SplitSettings
from rntn.settings import Config, validated


def load_dataset(*overrides: str) -> Dataset:
    """The data that `rntn train` would use under these overrides.

    Args:
        overrides: As on the command line; `data`, `split`, `task` and `train.init` matter. A
            teacher's labels are not added.

    >>> data = rntn.load_dataset("data=sample", "split=kfold", "split.fold=1")
    >>> len(data.train), len(data.dev), len(data.test), data.class_names[0]
    (1120, 280, 300, 'very negative')
    """
    config = compose("train", overrides)
    named = {"init": config["train"]["init"], "teacher": config["data"]["teacher"]}
    if not any(named.values()):
        return dataset_of(config)
    from rntn.runs.starting import StartingModel, cut_unseen

    models = {role: StartingModel.read(name) for role, name in named.items() if name}
    return cut_unseen(*_source_and_settings(config), models)


def dataset_of(config: Config) -> Dataset:
    return cut(*_source_and_settings(config))


def _source_and_settings(config: Config) -> tuple[Source, DataSettings, SplitSettings]:
    data = validated(DataSettings, config["data"], "data")
    split, scores = validated(SplitSettings, config["split"], "split"), False
    if (task := config.get("task")) and task["name"] != "classify":
        from rntn.models import plugins  # It imports JAX, which the default task can do without.

        scores = plugins.find(task["_target_"]).wants_scores
    return read_source(data, scores), data, split
