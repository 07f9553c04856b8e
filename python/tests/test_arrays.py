"""Arrays pass to NumPy, PyTorch and JAX without a copy."""

import contextlib
import threading

import forebay
import numpy as np
import pytest
from forebay import IMAGENET, Dataset, ImageBatch, ImageFolder, Stack


def pictures(photos, collator):
    return ImageFolder.open(photos).shuffle(1).batch(4).collate(collator)


def test_an_array_that_is_held_is_never_overwritten(photos):
    batches, held, addresses = pictures(photos, ImageBatch.train(96)).epochs(20), [], []
    for batch in batches:
        assert not batch.images.flags.owndata
        addresses.append(batch.images.ctypes.data)
        if batch.step() % 10 == 0:
            held.append((np.from_dlpack(batch.images)[1:], batch.images[1:].copy()))
    del batch, batches
    assert len(set(addresses)) < len(addresses), "memory that is not held is used again"
    assert all(np.array_equal(view, copy) for view, copy in held)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32"])
def test_torch_and_jax_share_the_memory(photos, dtype):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    images = next(iter(pictures(photos, ImageBatch.train(64).dtype(dtype)))).images
    address = getattr(images, "bits", images).ctypes.data
    tensor, array = torch.from_dlpack(images), jax.numpy.from_dlpack(images)
    assert (tensor.data_ptr(), array.unsafe_buffer_pointer()) == (address, address)
    assert (tensor.dtype, array.dtype.name) == (getattr(torch, dtype), dtype)
    expected = next(iter(pictures(photos, ImageBatch.train(64)))).images
    scale = 255 if dtype == "uint8" else 1
    for found in (tensor.float().numpy(), array, images):
        np.testing.assert_allclose(np.asarray(found, np.float32) / scale, expected, atol=2**-8)


def devices():
    torch = pytest.importorskip("torch")
    return torch, ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_prefetch_to_gives_the_same_values_as_tensors(photos, layout):
    (torch, names), crop = devices(), ImageBatch.train(16).layout(layout)
    expected = list(pictures(photos, crop.normalize(IMAGENET)))
    for device in names:
        for collator in (crop.normalize(IMAGENET), crop.normalize_on_device(IMAGENET)):
            batches = pictures(photos, collator).prefetch_to(device)
            for (images, labels), own in zip(batches, expected, strict=True):
                assert images.device.type == labels.device.type == device
                assert torch.equal(images.cpu(), torch.from_dlpack(own.images))
                assert labels.tolist() == own.labels.tolist()


def test_prefetch_to_keeps_a_batchs_shape(data):
    torch, names = devices()
    for device in names:
        samples = Dataset([{"x": torch.ones(2, dtype=torch.bfloat16), "name": "a"}])
        (batch,) = samples.batch(1).collate(Stack()).prefetch_to(device)
        assert (batch["x"].dtype, batch["x"].tolist(), batch["name"]) == (
            torch.bfloat16,
            [[1, 1]],
            ["a"],
        )
        coco = forebay.detection.Coco.open(data / "photos", data / "coco.json")
        (batch,) = coco.batch(5).collate(forebay.detection.PadImages()).prefetch_to(device)
        assert (batch.boxes[0].tolist(), batch.ids) == ([1, 1, 5, 4], [0, 1, 2, 3, 4])


def test_no_batch_is_corrupt_while_the_device_is_busy():
    torch, names = devices()
    for device in names:
        side, steps = (2048, 2000) if device == "cuda" else (8, 50)
        rows = Dataset.from_fn(steps, lambda n, size=64 * side: np.full(size, n, np.int32))
        busy, wrong = torch.eye(side, device=device), 0
        for batch in rows.batch(1).collate(Stack()).prefetch_to(device):
            busy = busy @ busy
            wrong += (batch.data != batch.step()).sum()
        assert (int(wrong), batch.step()) == (0, steps - 1)


def test_a_missing_gpu_is_an_error_with_a_remedy():
    pytest.importorskip("torch")
    with pytest.raises(forebay.DeviceError, match="help: "):
        Dataset(range(2)).batch(1).collate(Stack()).prefetch_to("cuda:99")


def test_the_protocol_for_cuda_on_a_simulated_device(monkeypatch):
    torch, log, local = pytest.importorskip("torch"), [], threading.local()

    def note(*words):
        log.append((threading.current_thread() is threading.main_thread(), *words))

    class Stream:
        def __init__(self, device=None):
            self.name = "side" if device else "consumer's"

        def wait_event(self, event):
            note("wait", self.name, event.number)

    class Event:
        def __init__(self, blocking):
            self.number = None

        def record(self, stream):
            self.number = local.copied
            note("record", stream.name, self.number)

        def synchronize(self):
            note("synchronize", self.number)

    @contextlib.contextmanager
    def on_stream(stream):
        local.stream = stream.name
        yield
        del local.stream

    def pin(tensor):
        pinned = tensor.clone()
        pinned.is_staged = True
        return pinned

    def copy(tensor, device, non_blocking=False):
        local.copied = tensor.item()
        note("copy", str(device), local.stream, tensor.is_staged and non_blocking, tensor.item())
        return tensor.clone()

    fakes = {"Stream": Stream, "Event": Event, "stream": on_stream, "device_count": lambda: 2}
    fakes |= {"current_stream": lambda _: Stream(), "set_device": lambda d: note("device", str(d))}
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    monkeypatch.setattr(torch.Tensor, "to", copy)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda t, s: note("keep", s.name, t.item()))
    for batch in Dataset(range(5)).batch(1).collate(Stack()).prefetch_to("cuda:1", depth=2):
        note("step", batch.data.item())

    consumer, uploader = [], []
    for n in range(5):
        consumer += [("wait", "consumer's", n), ("keep", "consumer's", n), ("step", n)]
    # The copies begin in the order in which their batches become ready.
    order = [entry[-1] for entry in log if entry[1] == "copy"]
    assert sorted(order) == list(range(5))
    for place, n in enumerate(order):
        uploader += [("synchronize", order[place - 3])] * (place >= 3) + [("device", "cuda:1")]
        uploader += [("copy", "cuda:1", "side", True, n), ("record", "side", n)]
    assert [entry[1:] for entry in log if entry[0]] == consumer
    assert [entry[1:] for entry in log if not entry[0]] == uploader
