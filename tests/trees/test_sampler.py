from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import as_accelerator, as_trees, chain, forests, random_tree

from rntn import Trees, parse_trees, read_sst
from rntn.models.batching import encoded
from rntn.text.vocabulary import Vocabulary
from rntn.trees.batches import NO_WORD
from rntn.trees.layout import NO_TREE
from rntn.trees.sampler import BatchSampler, in_order


def sampler_of(trees, batch_size, balanced=True):
    return BatchSampler(encoded(trees, Vocabulary.of(trees)), batch_size, balanced)


@given(forests(most_words=200), st.integers(1, 8), st.booleans())
def test_an_epoch_holds_every_node_once_and_windows_wait_for_children(forest, batch_size, balanced):
    sampler, seen = sampler_of(as_trees(forest), batch_size, balanced), []
    order = sampler.epoch(np.random.default_rng(1))
    assert order.shape[1] <= batch_size
    for members, capacity in zip(order, sampler.capacity(order), strict=True):
        batch = sampler.examples.pack(members[None], capacity)
        layout, used = batch.layout, batch.layout.nodes[0] >= 0
        seen += batch.nodes[0, layout.nodes[0, used]].tolist()
        done = np.arange(len(used)) < capacity.leaves
        for start in layout.starts[0, : layout.steps[0]]:
            ready = done[layout.children[0, start : start + capacity.window]].all(1)
            done[capacity.leaves + start :][: len(ready)] = ready
        assert done[used].all()
    assert sorted(seen) == list(range(len(sampler.trees.labels)))


def test_one_giant_tree_does_not_pad_the_other_batches():
    rng = np.random.default_rng(0)
    short = as_trees([random_tree(rng, rng.integers(5, 15)) for _ in range(400)])
    trees = Trees.concatenate([short, parse_trees(chain(5000))])
    sampler = sampler_of(trees, 10)
    sizes = sorted(each.leaves for each in sampler.capacity(sampler.epoch(rng)))
    assert sizes[-1] > 5000 and sizes[-2] < 130
    assert sum(capacity.leaves for _, capacity in in_order(trees, 2048)) <= 2 * 2048 + 8192


def test_sst_has_one_shape_little_padding_and_new_batches_each_epoch(real_data):
    real_data("trainDevTestTrees_PTB.zip")
    sampler = sampler_of(read_sst()["train"], 27)
    orders = [sampler.epoch(np.random.default_rng(seed)) for seed in range(30)]
    [capacity] = {each for order in orders for each in sampler.capacity(order)}
    assert capacity.leaves * len(orders[0]) < 1.1 * len(sampler.trees.words)
    assert sorted(orders[0][orders[0] != NO_TREE]) == list(range(8544))
    assert not set(map(frozenset, orders[0].tolist())) & set(map(frozenset, orders[1].tolist()))


@given(forests(most_words=200), st.integers(1, 8), st.integers(1, 4), st.booleans())
def test_a_batchs_parts_hold_it_all_within_their_fixed_counts(forest, batch_size, parts, balanced):
    sampler = replace(sampler_of(as_trees(forest), batch_size, balanced), parts=parts)
    order = sampler.epoch(np.random.default_rng(1))
    with as_accelerator():
        capacities = sampler.capacity(order)
    for members, capacity in zip(order, capacities, strict=True):
        batch, trees = sampler.pack(members[None], capacity), sampler.trees
        for layout in (batch.layout, batch.skeleton.layout):
            assert layout.steps.max() <= layout.fixed_steps
        nodes = batch.nodes if parts == 1 else batch.nodes[batch.share > 0]
        roots = trees.roots[members[members != NO_TREE]]
        assert sorted(nodes[np.isin(nodes, trees.roots)]) == sorted(roots)
        words = np.take_along_axis(batch.words, batch.slots, -1)
        assert set(words.ravel()) - {0} == set(batch.words.ravel()) - {0, NO_WORD}


def test_one_deep_tree_does_not_lengthen_the_other_batches_loops():
    rng = np.random.default_rng(0)
    short = as_trees([random_tree(rng, rng.integers(5, 15)) for _ in range(400)])
    sampler = sampler_of(Trees.concatenate([short, parse_trees(chain(100))]), 10)
    with as_accelerator():
        counts = sorted(each.fixed_steps for each in sampler.capacity(sampler.epoch(rng)))
    assert counts[-1] >= 99 and counts[-2] < 20
