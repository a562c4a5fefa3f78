import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rntn.overlap import ahead, in_background


@given(st.integers(0, 9), st.integers(0, 4), st.booleans())
def test_items_come_in_order_and_only_so_many_are_made_early(size, count, paused):
    made = []
    source = (made.append(item) or item for item in range(size))
    given = [(item, len(made)) for item in ahead(source, count, lambda: paused)]
    early = 0 if paused else count
    assert given == [(item, min(item + 1 + early, size)) for item in range(size)]


def test_the_caller_reads_the_items_and_gets_the_results_before_a_failure():
    def items():
        for item in range(3):
            assert threading.current_thread() is caller
            yield item
        raise OSError("unreadable")

    caller, results = threading.current_thread(), []
    with pytest.raises(OSError, match="unreadable"):
        for result in in_background(lambda item: -item, items(), lambda: False):
            results.append(result)
    assert results == [0, -1, -2]
