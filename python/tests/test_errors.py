"""Bad arguments and bad data."""

import dataclasses
import inspect

import forebay
import numpy as np
import pytest
from forebay import Dataset, ImageBatch, ImageFolder, Records, Stack, prior, tokens, transform

NUMBERS = Dataset(range(4))


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: NUMBERS.batch("4"), TypeError, "`size`"),
        (lambda: NUMBERS.batch(0), ValueError, "`size`"),
        (lambda: NUMBERS.batch(2.0), TypeError, "`size`"),
        (lambda: NUMBERS.shuffle(-1), ValueError, "`seed`"),
        (lambda: NUMBERS.shuffle(True), TypeError, "`seed`"),
        (lambda: NUMBERS.threads(0), ValueError, "`threads`"),
        (lambda: NUMBERS.epochs(None), TypeError, "`epochs`"),
        (lambda: NUMBERS.rank(None), TypeError, "`rank`"),
        (lambda: NUMBERS.rank(0), TypeError, "`rank`"),
        (lambda: NUMBERS.subset([True, False]), TypeError, "`numbers`"),
        (lambda: NUMBERS.subset(np.array([True, False])), TypeError, "`numbers`"),
        (lambda: NUMBERS.par_map(3), TypeError, "`function`"),
        (lambda: NUMBERS.par_map_async(3), TypeError, "`function`"),
        (lambda: NUMBERS.concurrency(0), ValueError, "`calls`"),
        (lambda: NUMBERS.batch(2).tail("keep"), ValueError, '`tail`.*"drop"'),
        (lambda: NUMBERS.batch(2).collate(Stack), TypeError, "`collator`"),
        (lambda: NUMBERS.batch(2).resume("data.ckpt"), TypeError, "`resume`"),
        (lambda: NUMBERS.batch(2).set_epoch(-1), ValueError, "`epoch`"),
        (lambda: list(NUMBERS.shuffle(1).batch(9)), ValueError, '"short"'),
        (lambda: NUMBERS.prefetch(0), ValueError, "`depth`"),
        (lambda: Dataset(n for n in range(2)), TypeError, "`source`.*Pipeline"),
        (lambda: forebay.Rank(2, 2), ValueError, "rank"),
        (lambda: ImageFolder.open(3), TypeError, "`location`"),
        (lambda: Records.open(".", colums=["a"]), TypeError, "`colums`"),
        (lambda: Records.open(".", columns="a"), TypeError, "`columns`"),
        (lambda: ImageBatch.train(-1), ValueError, "`side`"),
        (lambda: ImageBatch.train(8).dtype("int64"), ValueError, "`dtype`"),
        (lambda: ImageBatch.train(8).flip("half"), TypeError, "`flip`"),
        (lambda: tokens.TokenBatch("<pad>"), TypeError, "`pad`"),
        (lambda: forebay.Checkpoint("{}"), forebay.CheckpointError, "checkpoint"),
        (lambda: forebay.Checkpoint.load("/no/such.ckpt"), FileNotFoundError, "such.ckpt"),
        (lambda: ImageFolder.open("/no/such/folder"), FileNotFoundError, "/no/such/folder"),
        (lambda: list(Dataset([[1], [1, 2]]).batch(2).collate(Stack())), ValueError, "sample 1"),
        (lambda: list(Dataset([300]).batch(1).collate(Stack("uint8"))), ValueError, "300"),
        (lambda: list(Dataset([0.5]).batch(1).collate(Stack("int64"))), ValueError, "0.5"),
        (lambda: list(Dataset([None]).batch(1).collate(Stack())), ValueError, "None"),
        (lambda: list(NUMBERS.batch(1).collate(ImageBatch.train(8))), ValueError, "picture"),
    ],
)
def test_an_error_names_what_is_wrong(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_a_bad_file_is_named(tmp_path, photos):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/torn.jpg").write_bytes((photos / "a/00.jpg").read_bytes()[:100])
    with pytest.raises(forebay.CorruptError, match=r"torn\.jpg"):
        list(ImageFolder.open(tmp_path).batch(1).collate(ImageBatch.train(8)))


def test_a_warning_points_at_the_users_line(tmp_path, photos):
    (tmp_path / "a").mkdir()
    for name in ("a/0.jpg", "a/1.heic"):
        (tmp_path / name).write_bytes((photos / "a/00.jpg").read_bytes())
    with pytest.warns(forebay.DataWarning, match="heic") as caught:
        ImageFolder.open(tmp_path)
    assert caught[0].filename == __file__


def test_a_location_shows_no_secret(tmp_path):
    assert "secret" not in repr(forebay.Location(tmp_path, access_key=("id", "secret")))


def public(module):
    return [getattr(module, name) for name in module.__all__]


MODULES = [forebay, forebay.detection, forebay.generator, prior, forebay.scenes, tokens, transform]
CLASSES = [item for module in MODULES for item in public(module) if isinstance(item, type)]


def test_every_optional_setting_is_checked():
    """A setting that Rust never read would take any object."""
    needed = {
        "size": 2,
        "sigma": 1,
        "degrees": (0, 1),
        "height": 2,
        "width": 2,
        "pad": 0,
        "side": 2,
        "path": ".",
    }
    needed |= {"prior": prior.Gp(), "lengths": tokens.Lengths([1]), "tokens": 4, "classes": 2}
    checked = 0
    for kind in CLASSES:
        if not hasattr(kind, "__post_init__"):
            continue
        fields = dataclasses.fields(kind)
        names = [field.name for field in fields if field.default is dataclasses.MISSING]
        if not set(names) <= needed.keys():
            continue
        for name in {field.name for field in fields} - set(names):
            with pytest.raises((TypeError, ValueError), match=f"`{name}`"):
                kind(**{own: needed[own] for own in names}, **{name: object()})
            checked += 1
    assert checked > 150


def test_every_option_of_records_is_checked(data):
    for name in forebay.RecordOptions.__annotations__:
        with pytest.raises(TypeError, match=f"`{name}`"):
            Records.open(data / "list.csv", **{name: object()})


def test_everything_public_has_a_docstring():
    for kind in CLASSES:
        own = [member for name, member in vars(kind).items() if not name.startswith("_")]
        methods = [
            m for m in own if isinstance(m, staticmethod | classmethod) or inspect.isfunction(m)
        ]
        assert all(item.__doc__ for item in [kind, *methods]), kind
