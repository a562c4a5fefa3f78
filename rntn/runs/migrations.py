"""The state of a tree model's run in format version 1, as today's."""

import re
from collections.abc import Callable
from typing import Any

from rntn.errors import InputError
from rntn.models.saving import version_2_name
from rntn.training.checkpoint import Arrays

# Optax's states are now nested by group. Their fields and the weights' names identify them.
_MOMENT = re.compile(r"(state/\w+_moments)/(?:.*?/)?(sum_of_squares/|mu/|nu/|count$)")
_WEIGHT = re.compile(r"(best/0/|state/(?:params|averaged)/|state/params_moments/\w+/)(.+)")


def state_from_version_1(vectors_hash: str | None) -> Callable[[Arrays, Any, Arrays], Arrays]:
    """A `Checkpoint.migrate` for a run on the pretrained vectors that have this hash."""

    def migrate(arrays: Arrays, header: Any, wanted: Arrays) -> Arrays:
        if header.get("vectors") != vectors_hash:
            raise InputError("a state that was trained on other word vectors")
        renamed = {
            _WEIGHT.sub(lambda found: found[1] + version_2_name(found[2]), name): array
            for name, array in arrays.items()
        }
        sources = {name: _MOMENT.sub(r"\1/\2", name) for name in wanted}
        return {name: renamed[source] for name, source in sources.items() if source in renamed}

    return migrate
