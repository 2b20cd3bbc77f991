"""Dask moves a block between nodes only now and then, so a fault in moving one would show only by chance."""

import pickle

import numpy as np

import crowdweave as cw
from crowdweave.cluster.remote import OpaqueValue
from crowdweave.models.auto.copies import Links, discounted


def moved(value):
    return pickle.loads(pickle.dumps(OpaqueValue(value))).value


def test_a_moved_shard_with_cached_tables_discounts_copies_alike():
    votes = cw.read(cw.simulate().labels).tasks[0].votes
    links = Links(*np.array([[0], [1], [50]]), *np.array([[1.0], [0.9]]))
    weight = discounted(votes, links).weight
    assert weight.min() < 0.6
    assert (discounted(moved(votes), links).weight == weight).all()


def test_large_arrays_arrive_apart_from_the_pickle_and_can_be_written_to():
    table, buffers = np.arange(10**5).reshape(100, -1).T, []
    data = pickle.dumps(OpaqueValue([table]), 5, buffer_callback=buffers.append)
    (arrived,) = pickle.loads(data, buffers=[bytes(own) for own in buffers]).value
    assert len(data) < 1000
    assert arrived.flags.writeable
    assert arrived.dtype is table.dtype
    assert (arrived == table).all()


def test_an_array_weighs_on_one_living_value_only():
    shared = np.zeros(1000)
    first, second = OpaqueValue([shared, shared]), OpaqueValue({"old": shared, "new": np.zeros(10)})
    assert [first.__sizeof__(), second.__sizeof__(), first.__sizeof__()] == [8000, 80, 8000]
    del first
    assert OpaqueValue(shared).__sizeof__() == 8000
