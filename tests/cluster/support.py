import logging
import os

import numpy as np
import polars as pl
from distributed import LocalCluster
from polars.testing import assert_frame_equal

import crowdweave as cw


def local_cluster(folder, n_workers=2, **settings):
    """Dask's defaults would listen on every interface."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(folder),
        silence_logs=logging.CRITICAL,
        **settings,
    )


def scattered(labels, folder, n_files=3):
    """Write the rows in a random order, so that an item's labels lie in several files."""
    folder.mkdir()
    rows = labels[np.random.default_rng(0).permutation(len(labels))]
    for index, part in enumerate(rows.iter_slices(-(-len(rows) // n_files))):
        part.write_parquet(folder / f"{index}.parquet")
    return folder


def with_numbers_apart(table):
    """Beside other kinds a number is given as text, with every digit of its rounding error."""
    sign, name = ("tolerance", "answer") if "tolerance" in table.columns else ("low", "label")
    if not {sign, name} <= {*table.columns}:
        return table
    is_number, text = pl.col(sign).is_not_null(), pl.col(name)
    number = pl.when(is_number).then(text.cast(pl.Float64, strict=False))
    return table.with_columns(pl.when(~is_number).then(text).alias(name), number=number)


def assert_same(spread, alone):
    close = {"rel_tol": 1e-6, "abs_tol": 1e-7}
    assert_frame_equal(with_numbers_apart(spread.answers), with_numbers_apart(alone.answers), **close)
    assert_frame_equal(with_numbers_apart(spread.dataset), with_numbers_apart(alone.dataset), **close)
    assert_frame_equal(spread.probabilities, alone.probabilities, **close)
    assert_frame_equal(spread.tasks, alone.tasks, **close)
    assert_frame_equal(spread.workers, alone.workers, **close)
    for name, table in spread.details.items():
        assert_frame_equal(with_numbers_apart(table), with_numbers_apart(alone.details[name]), **close)
    assert spread.warnings == alone.warnings
    assert sorted(str(spread.receipt).splitlines()) == sorted(str(alone.receipt).splitlines())


def both_ways(client, folder, *arguments, **settings):
    """Fit on the cluster and on one machine, and check that the two agree."""
    spread = cw.aggregate(folder, *arguments, client=client, **settings)
    assert_same(spread, cw.aggregate(folder, *arguments, **settings))
    return spread


def aws_settings(endpoint, secret, key="writer"):
    """Give a whole environment for AWS's libraries, which then reach nothing but `endpoint`."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "NO_PROXY": "*",
    }


def use_aws(monkeypatch, settings):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
