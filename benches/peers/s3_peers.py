"""Competing loaders that read the bucket. Each is an endless stream of batches."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bucket import BUCKET, REGION, boto_client, key_of
from job import BATCH, Batches, Job, data_loader, decode_and_crop, normalised
from torch.utils.data import DataLoader

FETCHERS = 16


def fetching(job: Job, fetch: Callable[[str], bytes]) -> Batches:
    """`torch-tuned`, where each worker keeps several requests in flight."""
    pool = ThreadPoolExecutor(FETCHERS)  # Its threads start lazily, so after the fork.

    def load(keys: list[str]) -> list[Any]:
        return [decode_and_crop(job, body) for body in pool.map(fetch, keys)]

    # Twice as many workers as cores, because each waits for part of the time.
    return normalised(
        job, data_loader(2 * job.threads, [key_of(job.data, p) for p in job.files], load)
    )


def torch_boto3(job: Job) -> Batches:
    """DataLoader and boto3."""
    client = boto_client(job.endpoint, FETCHERS)  # It connects only after the fork.
    return fetching(job, lambda key: client.get_object(Bucket=BUCKET, Key=key)["Body"].read())


def torch_s3connector(job: Job) -> Batches:
    """DataLoader and Amazon's connector."""
    from s3torchconnector import S3ClientConfig, S3MapDataset

    index = {key_of(job.data, path): number for number, path in enumerate(job.files)}
    dataset = S3MapDataset.from_objects(
        [f"s3://{BUCKET}/{key}" for key in index],
        region=REGION,
        endpoint=job.endpoint,
        transform=lambda reader: reader.read(),
        s3client_config=S3ClientConfig(force_path_style=True),
    )
    return fetching(job, lambda key: dataset[index[key]])


def webdataset(job: Job) -> Batches:
    """Tar shards by presigned URL: one GET a shard, and only an approximate shuffle."""
    import webdataset as wds

    client = boto_client(job.endpoint)
    urls = [
        client.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": shard["Key"]})
        for shard in client.list_objects_v2(Bucket=BUCKET, Prefix="shards/")["Contents"]
    ]
    dataset = (
        wds.WebDataset(urls, resampled=True, shardshuffle=False)
        .shuffle(1000)
        .map(lambda sample: decode_and_crop(job, sample["jpg"]))
    )
    return normalised(
        job, DataLoader(dataset, batch_size=BATCH, num_workers=2 * job.threads, in_order=False)
    )
