"""`rntn.load_dataset`: the data set that a config describes."""

from rntn.config.compose import compose
from rntn.data.dataset import Dataset
from rntn.data.loading import cut, read_source
from rntn.data.settings import DataSettings, SplitSettings
from rntn.settings import Config, validated


def load_dataset(*overrides: str) -> Dataset:
    """The data that `rntn train` would use under these overrides.

    Args:
        overrides: As on the command line; those of the groups `data` and `split` matter.

    >>> data = rntn.load_dataset("data=sample", "split=kfold", "split.fold=1")
    >>> len(data.train), len(data.dev), len(data.test), data.class_names[0]
    (1120, 280, 300, 'very negative')
    """
    return dataset_of(compose("train", overrides))


def dataset_of(config: Config) -> Dataset:
    data = validated(DataSettings, config["data"], "data")
    return cut(read_source(data), data, validated(SplitSettings, config["split"], "split"))
