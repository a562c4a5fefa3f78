"""Run by test_devices.py, in a process that has three simulated devices."""

import json
import sys
from collections import defaultdict

import jax

import rntn
from rntn.runs import spreading
from rntn.training import epoch, fit

seen = defaultdict(set)


def watched(function, look):
    def call(*arguments):
        look(*arguments)
        return function(*arguments)

    return call


def note_parts(mesh, learner, state, frozen, batches, *others):
    seen["parts"].add(str([shard.data.shape[1] for shard in batches.slots.addressable_shards]))


def note_devices(training, state, *others):
    assert all(isinstance(array, jax.Array) for array in jax.tree.leaves(state))
    ids = {device.id for array in jax.tree.leaves(state) for device in array.devices()}
    seen[training.checkpoint.folder.name] |= ids


epoch._spread_steps = watched(epoch._spread_steps, note_parts)
fit.Training.end_epoch = watched(fit.Training.end_epoch, note_devices)
spreading.WORDS_A_DEVICE = 16
for overrides in json.loads(sys.argv[1]):
    rntn.sweep(*overrides[1:]) if overrides[0] == "-m" else rntn.train(*overrides)
print(json.dumps({key: sorted(values) for key, values in seen.items()}))
