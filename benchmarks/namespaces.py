"""A cluster whose parts share only a network, and which loses a node in mid-fit. Linux only, as root.

The client, the scheduler, three nodes and an S3 server each get a network namespace, and a folder that no
other sees. A bridge joins them, in a namespace of its own with no way out.
Name the size in millions of labels.
"""

import io
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import polars as pl
from distributed import Client

import crowdweave as cw
from benchmarks.cluster import differences
from benchmarks.common import hardware, print_table
from benchmarks.speed import MILLION, crowd
from crowdweave.cluster.places import place_of
from tests.cluster.support import aws_settings

ROOT = Path(__file__).resolve().parents[1]
NODES = "node1", "node2", "node3"
HOSTS = {name: f"10.77.0.{number}" for number, name in enumerate(["s3", "scheduler", "client", *NODES], 1)}
SCHEDULER, S3_PORT = f"tcp://{HOSTS['scheduler']}:8786", 8333
# Each host works in a folder of its own, mounted over the one that holds them all.
OWN_DISK = 'mount --bind "$0/$1" "$0" && cd "$0" && shift && exec "$@"'


def ip(*words):
    subprocess.run(["ip", *words], check=True)


def build_network(tidying, prefix):
    """Nothing is added to this machine's own namespace."""
    for name in ("bridge", *HOSTS):
        ip("netns", "add", prefix + name)
        tidying.callback(ip, "netns", "delete", prefix + name)
    bridge = "-n", prefix + "bridge", "link"
    ip(*bridge, "add", "switch", "up", "type", "bridge")
    for name, address in HOSTS.items():
        ip(*bridge, "add", name, "type", "veth", "peer", "name", "eth0", "netns", prefix + name)
        ip(*bridge, "set", name, "master", "switch", "up")
        ip("-n", prefix + name, "address", "add", f"{address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            ip("-n", prefix + name, "link", "set", device, "up")


def end(process):
    """End a process that we started, with its children."""
    for way in (signal.SIGTERM, signal.SIGKILL):
        with suppress(subprocess.TimeoutExpired):
            if process.poll() is None:
                os.killpg(process.pid, way)
            process.wait(15)


def main(millions):
    prefix, secret = f"crowdweave-{os.getpid()}-", secrets.token_hex(16)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    # It may have to be installed, which cannot be done from inside.
    subprocess.run([ROOT / ".ci/s3", "--install"], check=True)
    with ExitStack() as tidying:
        disks, logs = (Path(tidying.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        environment |= aws_settings(f"http://{HOSTS['s3']}:{S3_PORT}", secret)
        paths = os.pathsep.join(map(str, [ROOT, ROOT / "src"]))
        environment |= {"TMPDIR": str(disks), "PYTHONPATH": paths, "POLARS_MAX_THREADS": "1"}
        # What Dask's nanny would set. The nodes have none, so that a killed one stays dead.
        as_a_node = {"MALLOC_TRIM_THRESHOLD_": "65536", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

        def start(name, *command, output=None, **more):
            (disks / name).mkdir()
            inside = ["ip", "netns", "exec", prefix + name, "sh", "-c", OWN_DISK, disks, name]
            output = output or tidying.enter_context((logs / name).open("wb"))
            process = subprocess.Popen(
                list(map(str, [*inside, *command])),
                env=environment | more,
                stdout=output,
                stderr=None if name == "client" else output,
                start_new_session=True,
            )
            tidying.callback(end, process)
            return process

        def dask(name, program, *flags, **more):
            address = HOSTS[name]
            private = "--host", address, "--no-dashboard", "--dashboard-address", f"{address}:0"
            return start(name, sys.executable, "-m", "dask", program, *flags, *private, **more)

        build_network(tidying, prefix)
        start("s3", ROOT / ".ci/s3", S3_PORT, secret, disks, HOSTS["s3"])
        dask("scheduler", "scheduler", "--port", 8786)
        flags = SCHEDULER, "--nthreads", 1, "--no-nanny"
        nodes = [dask(name, "worker", *flags, **as_a_node) for name in NODES]
        job = (
            sys.executable,
            "-m",
            "benchmarks.namespaces",
            "--client",
            millions,
            *(node.pid for node in nodes),
        )
        client = start("client", *job, output=subprocess.PIPE)
        printed = client.communicate()[0]
        if client.returncode:
            for log in logs.iterdir():
                print(f"\n{log.name}:", *log.read_text().splitlines()[-15:], sep="\n", file=sys.stderr)
            sys.exit("The job failed.")
        assert [node.returncode for node in nodes if node.poll()] == [-signal.SIGKILL]
    print_table(
        f"Three nodes in namespaces, {millions:g} million labels, on {hardware()}", json.loads(printed), 1
    )


def upload(labels):
    """Write two thirds as Parquet and the rest as CSV, once the server answers."""
    from s3fs import S3FileSystem

    for attempts_left in reversed(range(60)):
        try:
            S3FileSystem(skip_instance_cache=True).mkdir("job")
            break
        except Exception:
            if not attempts_left:
                raise
            time.sleep(1)
    Path("labels").mkdir()
    cut = len(labels) * 2 // 3
    labels[:cut].write_parquet("labels/first.parquet")
    labels[cut:].write_csv("labels/second.csv")
    for path in Path("labels").iterdir():
        place_of(f"s3://job/{path}").write(path.read_bytes())


def tables_in(place):
    answers = pl.concat(pl.read_parquet(io.BytesIO(part.read())) for part in (place / "answers").files())
    return answers, pl.read_parquet(io.BytesIO((place / "workers.parquet").read()))


def as_the_client(millions, our_nodes):
    """Run the job calmly, and again while the fullest of `our_nodes`, given by process id, is killed."""
    n_labels, rows, killed = int(millions * MILLION), [], []
    upload(crowd(n_labels, 2, n_labels // 200).sample(fraction=1, shuffle=True, seed=0))
    alone = cw.aggregate("labels")

    def kill(stage, done, total):
        if stage == "The ability model" and done >= 3 and not killed:
            node, held = max(client.has_what().items(), key=lambda pair: len(pair[1]))
            victim = client.run(os.getpid)[node]
            assert victim in our_nodes
            os.kill(victim, signal.SIGKILL)
            killed.append(len(held))

    with Client(SCHEDULER, timeout=60) as client:
        client.wait_for_workers(len(NODES), timeout=120)
        assert not any(client.run(os.path.exists, str(Path("labels").absolute())).values())
        for name, progress in {"calm": None, "killed": kill}.items():
            start = time.perf_counter()
            cw.aggregate("s3://job/labels", client=client, output=f"s3://job/{name}", progress=progress)
            seconds, tables = time.perf_counter() - start, tables_in(place_of(f"s3://job/{name}"))
            calm = tables_in(place_of("s3://job/calm"))
            rows.append(
                {"run": name, "s": seconds, "nodes left": len(client.nthreads()), "values lost": sum(killed)}
                | differences(alone.answers, alone.workers, *tables)
                | {"same bits as calm": all(map(pl.DataFrame.equals, tables, calm))}
                | {"drafts left": sum(".crowdweave" in str(own) for own in place_of("s3://job")._sizes())}
            )
    print(json.dumps(rows))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--client"]:
        as_the_client(float(sys.argv[2]), list(map(int, sys.argv[3:])))
    else:
        main(float(sys.argv[1]) if sys.argv[1:] else 2.4)
