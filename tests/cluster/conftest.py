import dask
import pytest
from distributed import Client

from crowdweave.cluster import job, shuffle
from crowdweave.cluster.alone import alone
from tests.cluster.support import local_cluster


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    with (
        # On Python 3.11 the profiler can freeze a process, as docs/cluster.md says.
        dask.config.set({"distributed.worker.profile.enabled": False}),
        local_cluster(tmp_path_factory.mktemp("dask")) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture(autouse=True)
def small_buckets(monkeypatch):
    """Only the client reads it."""
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 1000)


@pytest.fixture
def no_nodes(monkeypatch):
    """Give a stand-in for a client. The job runs in blocks as on a cluster, but in this process."""
    monkeypatch.setattr(job, "using", lambda client, run: alone(run))
    return object()
