import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import as_trees, chain, forests, random_tree

from rntn import Trees, parse_trees, read_sst
from rntn.text.vocabulary import Vocabulary
from rntn.trees.batches import NO_TREE, pack
from rntn.trees.sampler import BatchSampler, in_order


def schedule_of(trees, batch_size):
    return BatchSampler(trees, Vocabulary.of(trees.words, True).ids(trees.words), batch_size, False)


@given(forests(most_words=200), st.integers(1, 8))
def test_an_epoch_holds_every_node_once_and_windows_wait_for_children(forest, batch_size):
    schedule, seen = schedule_of(as_trees(forest), batch_size), []
    order = schedule.epoch(np.random.default_rng(1))
    assert order.shape[1] <= batch_size
    for members, capacity in zip(order, schedule.capacity(order), strict=True):
        batch = pack(schedule.trees, schedule.word_ids, members[None], capacity)
        used = batch.nodes[0] >= 0
        seen += batch.nodes[0, used].tolist()
        done = np.arange(len(used)) < capacity.leaves
        for start in batch.starts[0, : batch.steps[0]]:
            ready = done[batch.children[0, start : start + capacity.window]].all(1)
            done[capacity.leaves + start :][: len(ready)] = ready
        assert done[used].all()
    assert sorted(seen) == list(range(len(schedule.trees.labels)))


def test_one_giant_tree_does_not_pad_the_other_batches():
    rng = np.random.default_rng(0)
    short = as_trees([random_tree(rng, rng.integers(5, 15)) for _ in range(400)])
    trees = Trees.concatenate([short, parse_trees(chain(5000))])
    schedule = schedule_of(trees, 10)
    sizes = sorted(each.leaves for each in schedule.capacity(schedule.epoch(rng)))
    assert sizes[-1] > 5000 and sizes[-2] < 130
    assert sum(capacity.leaves for _, capacity in in_order(trees, 2048, False)) <= 2 * 2048 + 8192


def test_sst_has_one_shape_little_padding_and_new_batches_each_epoch(real_data):
    real_data("trainDevTestTrees_PTB.zip")
    schedule = schedule_of(read_sst()["train"], 27)
    orders = [schedule.epoch(np.random.default_rng(seed)) for seed in range(30)]
    [capacity] = {each for order in orders for each in schedule.capacity(order)}
    assert capacity.leaves * len(orders[0]) < 1.1 * len(schedule.trees.words)
    assert sorted(orders[0][orders[0] != NO_TREE]) == list(range(8544))
    assert not set(map(frozenset, orders[0].tolist())) & set(map(frozenset, orders[1].tolist()))
