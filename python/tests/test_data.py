"""Each kind of data, against Pillow, NumPy or values that are worked out by hand."""

import io
import json

import forebay
import numpy as np
import pytest
from forebay import Cropping, Dataset, ImageBatch, ImageFolder, Records, Stack, tokens
from forebay.detection import Coco, Detection, PadImages
from forebay.generator import ImageGenerator, Output
from forebay.scenes import SceneBatch, Scenes, Views
from forebay.transform import BatchMix, BoundingBoxes, HorizontalFlip, Image
from PIL import Image as Pillow


def first(batches):
    return next(iter(batches))


def pixels(path):
    return np.asarray(Pillow.open(path).convert("RGB"))


def png(array):
    Pillow.fromarray(array).save(file := io.BytesIO(), "png")
    return file.getvalue()


WHOLE = ImageBatch(6, 8, Cropping.whole()).layout("nhwc").dtype("uint8")


def test_pictures_and_labels_come_from_any_source(data):
    paths = sorted((data / "photos").glob("*/*.png"))
    expected, labels = np.stack([pixels(path) for path in paths]), [0, 0, 0, 1, 1]
    own = Dataset([(path.read_bytes(), label) for path, label in zip(paths, labels, strict=True)])
    for source in [ImageFolder.open(data / "photos"), Records.images(data / "list.csv"), own]:
        images, found = first(source.batch(5).collate(WHOLE))
        assert (images.tolist(), found.tolist()) == (expected.tolist(), labels)
    alone = own.par_map(lambda pair: pair[0]).batch(5).collate(WHOLE.flip(1))
    assert np.array_equal(first(alone).data, expected[:, :, ::-1])

    folder = ImageFolder.open(data / "photos")
    assert (folder.classes(), folder.labels().tolist()) == (["cat", "dog"], [*labels, 1])
    assert first(folder).image.size() == (6, 8)
    assert np.array_equal(first(folder).image.decode(), expected[0])
    assert np.array_equal(Image.decode(first(folder).image), expected[0].transpose(2, 0, 1))


def test_views_masks_geometry_and_mixing(data):
    folder, whole = ImageFolder.open(data / "photos"), ImageBatch(6, 8, Cropping.whole())
    views = first(folder.batch(2).collate(forebay.ViewBatch([(1, whole), (2, ImageBatch.eval(4))])))
    assert [view.images.shape[2:] for view in views] == [(6, 8), (4, 4), (4, 4)]
    _, geometry = first(folder.batch(2).collate(whole.with_geometry()))
    assert geometry.crops.tolist() == [[0, 0, 6, 8]] * 2
    mixed = first(folder.subset([0, 3]).batch(2).collate(whole.mix(BatchMix(2, mixup=1))))
    assert np.allclose(mixed.labels.sum(1), 1) and 0 < mixed.labels[0, 0] < 1

    mask = np.arange(48, dtype=np.uint8).reshape(6, 8)
    pairs = Dataset([(png(np.dstack([mask] * 3)), png(mask))])
    images, masks = first(pairs.batch(1).collate(WHOLE.flip(1).with_masks()))
    assert masks[0].tolist() == images[0, ..., 0].tolist() == mask[:, ::-1].tolist()


def test_caches_change_nothing(photos):
    folder, crop = ImageFolder.open(photos), ImageBatch.train(16)
    cached = crop.pixel_cache(forebay.PixelCache.of(folder, 1 << 20))
    indexed = crop.seek_index(forebay.SeekIndex.of(folder))
    runs = [
        [b.images.tobytes() for b in folder.epochs(2).batch(6).collate(c)]
        for c in (crop, cached, indexed)
    ]
    assert runs[0] == runs[1] == runs[2]


def test_a_step_draws_its_resolution(photos):
    sizes = [forebay.Resolution(8, 12), forebay.Resolution(16, 4)]
    sampler = forebay.DynamicBatches([sizes], size=lambda size: 32 // size.height)
    data = ImageFolder.open(photos).shuffle(1).epochs(2).sample(sampler)
    batches = data.collate(ImageBatch.train(8).sized_by_step())
    found = {(batch.params(forebay.Resolution), batch.images.shape) for batch in batches}
    assert found == {(sizes[0], (4, 3, 8, 12)), (sizes[1], (2, 3, 16, 4))}


def test_records_give_their_fields(tmp_path):
    rows = [
        {"n": n, "name": f"é{n}", "ids": [7] * (n + 1), "about": {"a": [n]}, "odd": n == 1}
        for n in range(3)
    ]
    (file := tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    record = list(Records.open(file))[1]
    assert (record["n"], record["name"], record["about"]) == (1, "é1", {"a": [1]})
    assert type(record["n"]) is int
    assert (record.get("n", float), record.get("ids", "int32").dtype) == (1.0, np.int32)
    assert "about.a" in record and "other" not in record
    assert record["odd"] is True

    fields = {"n": Stack("float32"), "name": Stack(), "ids": forebay.PadBatch(value=-1)}
    batch = first(Records.open(file).batch(3).collate(fields))
    assert (batch["n"].tolist(), batch["name"]) == ([0, 1, 2], ["é0", "é1", "é2"])
    assert batch["ids"].values.tolist() == [[7, -1, -1], [7, 7, -1], [7, 7, 7]]
    kept = Records.open(file, filter=(["n"], lambda record: record["n"] != 1))
    assert [record["name"] for record in kept] == ["é0", "é2"]


def test_a_csv_cell_stays_text_until_it_is_asked_for_as_a_number(tmp_path):
    (file := tmp_path / "rows.csv").write_text("code,x\n007,1.5\n")
    record = first(Records.open(file))
    assert (record["code"], record["x"], record.get("x", float)) == ("007", "1.5", 1.5)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float16", "float64"])
def test_arrays_keep_their_type(tmp_path, dtype):
    np.save(tmp_path / "x.npy", array := np.arange(24).reshape(4, 2, 3).astype(dtype))
    records = Records.open(tmp_path / "x.npy")
    (name,) = first(records).fields()
    found = first(records.batch(4).collate({name: Stack()}))[name]
    assert (found.dtype, found.tolist()) == (array.dtype, array.tolist())


def test_ragged_rows():
    values, offsets = first(Dataset([[1, 2], [], [3]]).batch(3).collate(forebay.Ragged()))
    assert (values.tolist(), offsets.tolist()) == ([1, 2, 3], [0, 2, 2, 3])


def test_token_batches_pad_and_number_their_tasks():
    cells = Dataset(
        [
            tokens.Sequence([5, 6, 7], labels={"kind": "T", "size": 0.5}),
            tokens.Sequence(np.array([6]), labels={"kind": None, "size": 2}),
            tokens.Sequence([7, 5], labels={"kind": "B", "size": np.float32(1)}),
        ]
    )
    tasks = tokens.Tasks().class_("kind").float("size").fit(cells)
    vocabulary = tokens.Vocabulary({"<pad>": 1, "a": 5, "b": 6, "c": 7})
    batch = first(cells.batch(3).collate(tokens.TokenBatch(vocabulary, tasks=tasks, side="left")))
    assert batch.input_ids.tolist() == [[5, 6, 7], [1, 1, 6], [1, 7, 5]]
    assert batch.attention_mask.tolist() == [[1, 1, 1], [0, 0, 1], [0, 1, 1]]
    assert (tasks.classes("kind"), batch.labels["kind"].tolist()) == (["B", "T"], [1, -100, 0])
    assert batch.labels["size"].tolist() == [0.5, 2, 1]


def test_raw_text_is_packed_and_can_be_rewritten(tmp_path):
    (file := tmp_path / "text.jsonl").write_text('{"text": "abc"}\n{"text": "defg"}\n')
    letters = tokens.CustomTokenizer(lambda text: [ord(letter) - 96 for letter in text], 1)
    collator = tokens.TokenBatch(0, shifted_labels=True)
    batch = first(tokens.Corpus.open(file, letters, 4, end_token=9).batch(2).collate(collator))
    assert batch.input_ids.tolist() == [[1, 2, 3, 9], [4, 5, 6, 7]]
    assert batch.token_labels[0].tolist() == [2, 3, 9, -100]
    backwards = tokens.Rewrite(lambda document: document.ids[::-1], "backwards")
    pack = first(tokens.Corpus.open(file, letters, 7, rewrite=backwards))
    assert [segment.tokens.tolist() for segment in pack.segments] == [[3, 2, 1], [7, 6, 5, 4]]


def test_tokenizers_chats_and_token_files(tmp_path):
    model = {
        "type": "WordLevel",
        "vocab": {"?": 0, "user": 1, "assistant": 2, "hi": 3, "yes": 4},
        "unk_token": "?",
    }
    parts = {
        "version": "1.0",
        "model": model,
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "added_tokens": [],
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(parts))
    tokenizer = tokens.Tokenizer.load(tmp_path / "tokenizer.json")
    assert (tokenizer.encode("hi there"), tokenizer.id("yes")) == ([3, 0], 4)

    turns = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes"}]
    (tmp_path / "chat.jsonl").write_text(json.dumps({"messages": turns}))
    template = "{% for m in messages %}{{ m.role }} {{ m.content }} {% endfor %}"
    template += "{% if add_generation_prompt %}assistant {% endif %}"
    chat = first(
        Records.open(tmp_path / "chat.jsonl").chats(tokens.Chat(tokenizer, template=template))
    )
    assert (chat.tokens.tolist(), chat.token_labels.tolist()) == ([1, 3, 2, 4], [-100] * 3 + [4])

    np.arange(6, dtype="<u2").tofile(tmp_path / "ids.bin")
    rows = tokens.TokenFiles.open(tmp_path / "ids.bin", 3, dtype="uint16").batch(2)
    assert first(rows.collate(tokens.TokenBatch(0))).input_ids.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_schedule_changes_the_mixture():
    schedule = forebay.Schedule([1, 0]).switch(2, [0, 1])
    batches = Dataset.mix_batches([Dataset("aa"), Dataset("bb")], schedule, 2).collate("".join)
    assert [b.data for b, _ in zip(batches, range(4), strict=False)] == ["aa", "aa", "bb", "bb"]


def test_repeated_augmentation_repeats():
    batch = first(Dataset(range(8)).shuffle(1).sample(forebay.RepeatedAugmentation(4, 2)))
    assert [batch.data.count(sample) for sample in batch] == [2] * 4


def test_boxes_and_masks_follow_their_image(data):
    coco = Coco.open(data / "photos", data / "coco.json", masks=True)
    sample, collator = first(coco), PadImages(dtype="uint8", layout="nhwc")
    assert sample.boxes.values[0].tolist() == [1, 1, 5, 4]
    own = Dataset(
        [Detection(sample.id, sample.image, sample.boxes, sample.labels, masks=sample.masks)]
    )
    for source in (coco, own):
        batch = first(source.transform(HorizontalFlip()).batch(1).collate(collator))
        assert batch.boxes[0].tolist() == [3, 1, 7, 4]
        assert np.array_equal(batch.images[0], pixels(data / "photos/cat/0.png")[:, ::-1])
        assert np.array_equal(batch.masks, sample.masks.values[..., ::-1])
    assert BoundingBoxes([[0, 0, 1, 1]], "xywh", (6, 8)).canvas == (6, 8)


def test_scenes_keep_their_intrinsics_right(data):
    scenes = Scenes.open(data / "scene-*.json", views=Views(2, 1))
    batch = first(scenes.batch(2).collate(SceneBatch(12, 16)))
    assert (batch.inputs.images.shape, batch.targets.poses.shape) == (
        (2, 2, 3, 12, 16),
        (2, 1, 4, 4),
    )
    assert batch.inputs.intrinsics[0, 0].tolist() == [18, 18, 8, 6]
    assert [frame.index for frame in first(scenes).inputs] == batch.inputs.indices[0, :, 0].tolist()


def test_the_generators_outputs_are_aligned(photos):
    outputs = [Output(16, affine=True), Output(16, affine=True, channels="rgb", layout="nchw")]
    bgr, rgb = first(ImageGenerator.open(photos, outputs, batch=3, recursive=True))
    assert bgr.shape == (3, 16, 16, 3) and bgr.std() > 0.05
    assert np.array_equal(bgr[..., ::-1], rgb.transpose(0, 2, 3, 1))
