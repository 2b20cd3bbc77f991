"""Codes and the rows' order, beside Python's own sorting."""

import numpy as np
import polars as pl
import pytest

from crowdweave.core.values import MISSING, factorise
from crowdweave.encoding.order import offsets_in, sorted_by, standing


@pytest.mark.parametrize("n_rows", [1, 40, 30_000])
@pytest.mark.parametrize("prefix", ["", "https://example.com/é/"])
def test_texts_are_coded_in_sorted_order_however_their_hashes_and_first_bytes_collide(n_rows, prefix):
    rng = np.random.default_rng(0)
    stems = "", "a", "a\0", "é", "日本語", "the same first bytes "
    texts = [f"{prefix}{stems[n % 6]}{n // 6 or ''}" for n in rng.integers(0, n_rows, n_rows)]
    distinct, codes = factorise(pl.Series([*texts, None]))
    assert distinct.to_list() == sorted(set(texts))
    assert distinct.gather(codes[:-1]).to_list() == texts
    assert codes[-1] == MISSING


@pytest.mark.parametrize("n_codes", [4, 2**30], ids=["packed", "too wide to pack"])
@pytest.mark.parametrize("which", ["first", "last"])
def test_rows_sort_by_codes_then_time_then_place_and_one_of_each_run_stands(n_codes, which):
    rng = np.random.default_rng(0)
    item, worker, time = rng.integers(0, 4, (3, 200))
    is_exempt = rng.random(200) < 0.3
    order, is_new, columns = sorted_by([(None, 1), (item, n_codes), (worker, n_codes)], pl.Series(1.0 * time))
    assert order.tolist() == sorted(range(200), key=lambda row: (item[row], worker[row], time[row]))
    assert columns[0] is None
    np.testing.assert_array_equal(columns[1:], [item[order], worker[order]])
    rows = order[~is_exempt[order]][:: 1 if which == "last" else -1]
    expected = {*{(item[row], worker[row]): row for row in rows}.values(), *np.flatnonzero(is_exempt)}
    assert set(order[standing(is_new, is_exempt[order], which)]) == expected


@pytest.mark.parametrize("is_in_order", [False, True])
def test_rows_that_came_item_by_item_are_sorted_a_stretch_at_a_time(is_in_order, monkeypatch):
    monkeypatch.setattr("crowdweave.encoding.order._STRETCH", 16)
    rng = np.random.default_rng(0)
    item, worker = rng.geometric(0.2, 500), rng.integers(0, 9, 500)
    item = np.sort(item) if is_in_order else item
    order, is_new, columns = sorted_by([(item, 100), (worker, 9)])
    np.testing.assert_array_equal(order, np.lexsort((worker, item)))
    np.testing.assert_array_equal(columns, [item[order], worker[order]])
    np.testing.assert_array_equal(is_new, np.diff(columns, prepend=-1).any(axis=0))


@pytest.mark.parametrize("codes", [[0, 0, 1, 2, 2], [0, 2, 2], [1], [0, 1], []])
def test_offsets_allow_for_codes_that_do_not_occur(codes):
    assert offsets_in(np.array(codes, int), 3).tolist() == np.searchsorted(codes, range(4)).tolist()
