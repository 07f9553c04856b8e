"""A MinIO server on loopback that holds the photos, as files and as tar shards."""

import contextlib
import io
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BUCKET, REGION, ACCESS_KEY, SECRET_KEY = "bench", "us-east-1", "dummy-access", "dummy-secret"
# Three times the windows of the block shuffle, so that their refills are timed.
SHARDS_BYTES = 3 << 30


def key_of(data: Path, file: Path) -> str:
    return f"photos/{file.relative_to(data).as_posix()}"


def use_dummy_aws(endpoint: str) -> None:
    """Keeps every AWS client away from real credentials, real hosts and metadata services."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID=ACCESS_KEY,
        AWS_SECRET_ACCESS_KEY=SECRET_KEY,
        AWS_REGION=REGION,
        AWS_ENDPOINT_URL=endpoint,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


def boto_client(endpoint: str, connections: int = 10) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        signature_version="s3v4",
        s3={"addressing_style": "path"},
        max_pool_connections=connections,
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
    return boto3.client("s3", endpoint_url=endpoint, region_name=REGION, config=config, **keys)


def fill(endpoint: str, data: Path, files: list[Path]) -> None:
    client = boto_client(endpoint)
    client.create_bucket(Bucket=BUCKET)
    for file in files:
        client.put_object(Bucket=BUCKET, Key=key_of(data, file), Body=file.read_bytes())
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for number, file in enumerate(files[:1000]):
            tar.add(file, f"{number:08}.jpg")
    shard = buffer.getvalue()
    for number in range(SHARDS_BYTES // len(shard) + 1):
        client.put_object(Bucket=BUCKET, Key=f"shards/{number:05}.tar", Body=shard)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str], port: int, env: dict[str, str] | None = None) -> Iterator[None]:
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@contextlib.contextmanager
def serve(minio: str, data: Path, files: list[Path], latency_ms: float) -> Iterator[str]:
    """Gives the endpoint of a filled bucket, behind a proxy that adds the latency."""
    port, slow_port = free_port(), free_port()
    endpoint = f"http://127.0.0.1:{slow_port}"
    use_dummy_aws(endpoint)
    off = dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    env = {**os.environ, **off, "MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY}
    delay = [sys.executable, str(Path(__file__).with_name("delay.py"))]
    with (
        tempfile.TemporaryDirectory() as root,
        running([minio, "server", root, "--quiet", "--address", f"127.0.0.1:{port}"], port, env),
        running([*delay, str(slow_port), str(port), str(latency_ms)], slow_port),
    ):
        fill(f"http://127.0.0.1:{port}", data, files)
        yield endpoint
