"""Corpora and counts on disk give what they give in memory, and leave nothing behind."""

import errno
import gc
import mmap
import re
import tempfile
import tracemalloc
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rntn import Corpus, InputError, read_corpus
from rntn.embeddings import counts, pairs
from rntn.embeddings.patches import patches
from rntn.embeddings.phrases import Phrase, find_phrases, join_phrases
from rntn.embeddings.training import train_vectors
from rntn.text import corpus as corpora
from rntn.text import spill

needs_proc = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads Linux's /proc")


@pytest.fixture(autouse=True)
def _small_parts(tmp_path, monkeypatch):
    monkeypatch.delenv("TMPDIR", raising=False)
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pairs, "_PAIRS_A_BLOCK", 2**14)
    monkeypatch.setattr(pairs, "_CELLS_A_BAND", 2**11)
    monkeypatch.setattr(corpora, "_BLOCK", 2**12)


def on_disk(array):
    return isinstance(array.base, mmap.mmap)


def random_corpus(tokens):
    ids = np.random.default_rng(0).integers(-1, 3000, tokens, np.int32)
    return Corpus.from_ids(list(map(str, range(3000))), np.append(ids, np.int32(-1)))


@pytest.mark.parametrize(("name", "phrases"), [("glove", False), ("sgns", True), ("lsa", False)])
@pytest.mark.slow
def test_vectors_are_the_same_from_disk(topics, embedding, monkeypatch, tmp_path, name, phrases):
    settings = embedding(name, dim=10, phrases=phrases, epochs=1)
    expected = train_vectors(read_corpus(topics), settings)
    monkeypatch.setattr(spill, "IN_MEMORY", 100)
    read_corpus(topics).save(tmp_path / "saved")
    corpus = Corpus.load(tmp_path / "saved")
    assert on_disk(corpus.ids)
    found = train_vectors(corpus, settings)
    assert found.words == expected.words
    np.testing.assert_array_equal(found.matrix, expected.matrix)


def test_counts_tiles_and_strips_are_the_same_from_disk(monkeypatch):
    corpus, results = random_corpus(40_000), []
    for limit in (2**40, 100):
        monkeypatch.setattr(spill, "IN_MEMORY", limit)
        lower = pairs.unordered_pairs(corpus, 10, harmonic=True)
        results.append([lower.cells, *patches(lower, np.random.default_rng(0))])
    for expected, found in zip(*results, strict=True):
        assert on_disk(found) and not on_disk(expected)
        assert found.tobytes() == expected.tobytes()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_cells(monkeypatch):
    monkeypatch.setattr(spill, "IN_MEMORY", 2**16)
    monkeypatch.setattr(pairs, "_CELLS_A_BAND", 2**14)
    monkeypatch.setattr("rntn.embeddings.patches.DENSE", 2)
    corpus = random_corpus(200_000)
    tracemalloc.start()
    try:
        lower = pairs.unordered_pairs(corpus, 5, harmonic=True)
        patches(lower, np.random.default_rng(0))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < lower.cells.nbytes / 2


@needs_proc
def test_reading_a_spilled_array_leaves_its_pages_on_disk(monkeypatch):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    monkeypatch.setattr(spill, "IN_MEMORY", 100)
    monkeypatch.setattr(corpora, "_BLOCK", 2**16)
    ids = spill.collected([np.ones(2**18, np.int32)] * 40, np.int32)
    before = resident()
    assert sum(block.sum() for block in corpora.blocks(ids)) == 40 * 2**18
    assert resident() - before < ids.nbytes / 4


@needs_proc
@pytest.mark.parametrize("fault", [KeyboardInterrupt, MemoryError])
def test_a_fault_stops_the_count_and_leaves_no_file(monkeypatch, tmp_path, fault):
    def held():
        return str(tmp_path / "cache") in Path("/proc/self/maps").read_text()

    corpus, count, seen = random_corpus(400_000), pairs._count_block, []
    monkeypatch.setattr(spill, "IN_MEMORY", 100)

    def failing(*arguments):
        seen.append(held())
        assert not any((tmp_path / "cache").glob("*"))  # So a kill would leave nothing either.
        if arguments[-1] == 9 * arguments[-2]:  # The second thread's fifth block.
            raise fault
        return count(*arguments)

    monkeypatch.setattr(pairs, "_count_block", failing)
    with pytest.raises(fault):
        counts.cooccurrences(corpus, 10)
    assert any(seen) and len(seen) < 120  # Each thread has at least 122 blocks.
    gc.collect()
    assert not held()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_names_the_folder_and_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "IN_MEMORY", 100)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
    with pytest.raises(OSError, match=r"no room .*cache; TMPDIR") as caught:
        random_corpus(1000)
    assert caught.value.errno == errno.ENOSPC


@pytest.mark.parametrize("left", [None, b"", b"abc"])
def test_damaged_token_ids_are_refused(tmp_path, left):
    random_corpus(1000).save(tmp_path)
    (tmp_path / "ids.bin").unlink() if left is None else (tmp_path / "ids.bin").write_bytes(left)
    with pytest.raises(InputError, match="ids"):
        Corpus.load(tmp_path)


def test_a_shuffle_keeps_every_item_and_mixes_the_parts():
    parts = np.array_split(np.arange(10_000), [0, 3000, 3001, 7000])
    found = spill.shuffled(parts, np.int64, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(found), np.arange(10_000))
    np.testing.assert_allclose(found.reshape(20, -1).mean(1), 5000, rtol=0.1)


@given(st.lists(st.text("abc", max_size=9), min_size=1, max_size=4), st.integers(1, 5))
def test_no_block_edge_changes_the_phrases(lines, block):
    lines = ["abc", *lines]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpora, "_BLOCK", block)
        patch.setattr(pairs, "_PAIRS_A_BLOCK", block)
        patch.setattr(pairs, "_CELLS_A_BAND", block)
        corpus = Corpus.from_sentences(lines)
        found = find_phrases(corpus, threshold=0, discount=0)
        joined = join_phrases(corpus, [Phrase(*pair, 0, 0) for pair in ("ab", "bc", "aa")])
    expected = Counter(pair for line in lines for pair in pairwise(line))
    assert {phrase[:2]: phrase.occurrences for phrase in found} == expected
    words = [[*joined.words, "|"][word].replace("_", "") for word in joined.ids]
    assert words == re.findall("ab|bc|aa|.", "|".join(lines) + "||")
