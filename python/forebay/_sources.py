"""The sources of pictures and records."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, cast

from ._base import DType, pairs, required
from ._dataset import Dataset
from ._errors import CorruptError
from ._files import LabeledImage, Sample
from ._native import call
from ._run import Place


class Record(Sample):
    """One sample of a shard, a table or a manifest. `record[name]` gives a field as it is stored.

    Dots lead into a struct, a list or JSON, as in "json.width". A CSV cell is a string, and a
    member of an archive is bytes, so `get` says what to read them as. A missing field is a
    `CorruptError`.
    """

    def get(self, name: str, kind: Literal["json", "image", "tokens"] | DType) -> Any:
        """The field `name`, read as `int`, `float`, `bool`, `str` or `bytes`.

        "json" parses it, "image" gives an `EncodedImage`, "tokens" gives ids, and a type such as
        "float32" gives an array.
        """
        return self._call("field", name=name, kind=required("kind", kind))

    def key(self) -> str:
        """A tar sample's name without its extensions, a listed file's path, or "shard#row"."""
        return str(self._get("key"))

    def fields(self) -> list[str]:
        """The names of the fields, in their file's order."""
        return list(self._get("fields"))

    def __getitem__(self, name: str) -> Any:
        return self._call("field", name=name)

    def __contains__(self, name: object) -> bool:
        with contextlib.suppress(CorruptError):
            return name in self.fields() or (isinstance(name, str) and self[name] is not None)
        return False

    def __repr__(self) -> str:
        return f"Record({self.key()!r}, fields={self.fields()})"


class RecordOptions(TypedDict, total=False):
    """How a location is read. Each is the method of Rust's `Records` that has its name.

    `files` maps fields to the patterns of their files. `filter` is the fields that a function
    needs, and that function, which says whether to keep a record.
    """

    format: str
    config: str
    split: str
    all_splits: bool
    include_hidden: bool
    hive_partitioning: bool
    columns: Sequence[str]
    features: Sequence[str]
    features_except: Sequence[str]
    files: Mapping[str, str]
    skip_unpaired: bool
    keep_unpaired: bool
    filter: tuple[Sequence[str], Callable[[Record], object]]
    filter_tag: str
    page_blocks: bool
    header: bool
    delimiter: str
    quoting: bool
    path_column: str
    file_columns: Sequence[str]
    path_suffix: str
    plain_table: bool
    root: Place
    allow_outside_root: bool
    max_inflated_bytes: int


def record_arguments(location: Place, options: RecordOptions) -> dict[str, object]:
    """The arguments that open `location`."""
    for name in options.keys() - RecordOptions.__annotations__.keys():
        raise TypeError(f"there is no argument `{name}`")
    return {**options, "location": location, "files": pairs("files", options.get("files"))}


class ImageFolder:
    """Picture files in a folder for each class, on a disk or in a bucket."""

    @staticmethod
    def open(location: Place, *, unlabeled: bool = False) -> Dataset[LabeledImage]:
        """List the pictures. With `unlabeled` they need no class folders, and each gets label 0."""
        dataset = call("source.folder", {"location": location, "unlabeled": unlabeled})
        return cast(Dataset[LabeledImage], dataset)


class Records:
    """Tar shards, Parquet, Arrow, CSV, JSON, arrays, zip, MDS or groups of files, read in place."""

    @staticmethod
    def open(location: Place, **options: Unpack[RecordOptions]) -> Dataset[Record]:
        """Open a folder, one file, or a pattern such as "train-{0000..1023}.tar"."""
        return cast(Dataset[Record], call("source.records", record_arguments(location, options)))

    @staticmethod
    def images(
        location: Place,
        *,
        image_field: str | None = None,
        label_field: str | None = None,
        labels_from_folders: bool = False,
        labels_as_names: bool = False,
        labels_as_numbers: bool = False,
        classes: Sequence[str] | None = None,
        unlabeled: bool = False,
        **options: Unpack[RecordOptions],
    ) -> Dataset[LabeledImage]:
        """Open each record's picture and label, which are found unless their fields are named.

        Give a validation set the training set's `classes`, so that both number them alike.
        """
        arguments = {**locals(), **record_arguments(location, options)}
        return cast(Dataset[LabeledImage], call("source.images", arguments))

    @staticmethod
    def describe(location: Place, **options: Unpack[RecordOptions]) -> dict[str, Any]:
        """How the location is read: its files, splits, fields and classes."""
        return dict(json.loads(call("source.describe", record_arguments(location, options))))
