"""`rntn.load_dataset`: the data set that a config describes."""

from rntn.config.compose import compose
from rntn.data.dataset import Dataset
from rntn.data.loading import cut, read_source
from rntn.data.settings import DataSettings, SplitSettings
from rntn.settings import Config, validated


def load_dataset(*overrides: str) -> Dataset:
    """The data that `rntn train` would use under these overrides."""
    return dataset_of(compose("train", overrides))


def dataset_of(config: Config) -> Dataset:
    data = validated(DataSettings, config["data"], "data")
    return cut(read_source(data), data, validated(SplitSettings, config["split"], "split"))
