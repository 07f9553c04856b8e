"""Runs a job on two hosts against MinIO, kills it, and resumes it on another number of ranks.

    unshare --net python tests/python/two_hosts.py FOREBAY MINIO PHOTOS

The hosts are network namespaces, each with its own cache folder, and reach nothing but the
namespace in which this runs. It needs root, iproute2 and boto3.
"""

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import boto3

FOREBAY, MINIO, PHOTOS = sys.argv[1:]
KEY, SECRET, ENDPOINT = "dummy-access", "dummy-secret", "http://10.9.0.1:9000"
TRACE = [FOREBAY, "trace", "s3://job/train", "--batch=24", "--epochs=4", "--shuffle=blocks"]


def run(command):
    subprocess.run(command.split(), check=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it took too long"
        time.sleep(0.02)


def start(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.kill)
    return process


def add_host(stack, number):
    """Gives the words that run a command on the new host."""
    pid = start(stack, ["unshare", "--net", "sleep", "infinity"]).pid
    wait_until(lambda: os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net"))
    enter = f"nsenter --net --target {pid}"
    run(f"ip link add host{number} master switch up type veth peer name eth0 netns {pid}")
    run(f"{enter} ip address add 10.9.0.{2 + number}/24 dev eth0")
    run(f"{enter} ip link set eth0 up")
    return enter.split()


def start_bucket(stack, home):
    env = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(home)}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [MINIO, "server", "--quiet", "--address=10.9.0.1:9000", home / "minio"]
    start(stack, command, env=env, stdout=subprocess.DEVNULL)
    wait_until(lambda: socket.socket().connect_ex(("10.9.0.1", 9000)) == 0)
    s3 = boto3.client(
        "s3", endpoint_url=ENDPOINT, aws_access_key_id=KEY, aws_secret_access_key=SECRET
    )
    s3.create_bucket(Bucket="job")
    photos = sorted(Path(PHOTOS).iterdir())
    for shard in range(5):
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as archive:
            for number, photo in enumerate(photos[shard::5]):
                archive.add(photo, f"{shard}-{number}.jpg")
        s3.put_object(Bucket="job", Key=f"train/{shard}.tar", Body=content.getvalue())
    return s3


def joined(paths, count=None):
    """The lines of one rank that the lines of these ranks add up to."""
    ranks = [map(json.loads, path.read_text().splitlines()[:count]) for path in paths]
    return [
        (step[0]["step"], *([x for line in step for x in line[key]] for key in ("keys", "hashes")))
        for step in zip(*ranks, strict=True)
    ]


def main(stack):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run it under `unshare --net`"
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    run("ip link set lo up")
    run("ip link add switch up type bridge")
    run("ip address add 10.9.0.1/24 dev switch")
    hosts, s3 = [add_host(stack, number) for number in range(2)], start_bucket(stack, home)

    def launch(name, world):
        paths, processes = [home / f"{name}.{rank}" for rank in range(world)], []
        for rank, path in enumerate(paths):
            env = {"PATH": os.environ["PATH"], "HOME": str(home / f"host{rank % 2}")}
            env |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
            env |= {"AWS_ENDPOINT_URL": ENDPOINT, "RANK": str(rank), "WORLD_SIZE": str(world)}
            command = [
                *hosts[rank % 2],
                *TRACE,
                "--unlabeled",
                f"--checkpoint=s3://job/{path.name}",
            ]
            processes.append(start(stack, command, env=env, stdout=path.open("w")))
        return paths, processes

    paths, processes = launch("unbroken", 1)
    assert processes[0].wait() == 0
    expected = joined(paths)

    paths, processes = launch("killed", 4)
    wait_until(lambda: all(path.read_text().count("\n") > 25 for path in paths))
    for process in processes:
        process.kill()
        process.wait()
    saved = [s3.get_object(Bucket="job", Key=path.name)["Body"].read() for path in paths]
    lowest = min(saved, key=lambda checkpoint: json.loads(checkpoint)["step"])
    done = json.loads(lowest)["step"]
    assert done < len(expected) and joined(paths, done) == expected[:done]

    for rank in range(3):
        s3.put_object(Bucket="job", Key=f"resumed.{rank}", Body=lowest)
    paths, processes = launch("resumed", 3)
    assert [process.wait() for process in processes] == [0] * 3
    assert joined(paths) == expected[done:]
    print(f"{done} steps on 4 ranks and {len(expected) - done} on 3 equal the unbroken run")


with contextlib.ExitStack() as resources:
    main(resources)
