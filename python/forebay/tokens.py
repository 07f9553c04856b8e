"""Raw text, tokenised files, chats, and the padding and packing of sequences."""

import json
from collections import abc
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from ._base import Array, DType, Ids, Settings, Tail, Wrapper, exported, generator, pairs
from ._collators import Collator
from ._dataset import Dataset
from ._files import Sample
from ._native import call
from ._run import Place
from ._samplers import Sampler
from ._sources import RecordOptions, record_arguments

__all__ = [
    "Chat",
    "Corpus",
    "CustomTokenizer",
    "Document",
    "LengthGrouped",
    "Lengths",
    "Pack",
    "PackedTokens",
    "PaddedTokens",
    "Rewrite",
    "Sequence",
    "Tasks",
    "TokenBatch",
    "TokenBudget",
    "TokenFiles",
    "Tokenizer",
    "Vocabulary",
]

Side: TypeAlias = Literal["left", "right"]
_Float = float


class Sequence(Sample):
    """One row of token ids, with any label for each token and any `labels` for `Tasks`."""

    def __init__(
        self,
        tokens: ArrayLike,
        *,
        token_labels: ArrayLike | None = None,
        id: int | None = None,
        labels: abc.Mapping[str, Any] | None = None,
    ) -> None:
        self._make(tokens=tokens, token_labels=token_labels, id=id, labels=pairs("labels", labels))

    @property
    def tokens(self) -> Ids:
        """The ids."""
        return cast(Ids, self._get("tokens"))

    @property
    def token_labels(self) -> Ids | None:
        """A label for each token."""
        return cast(Ids | None, self._get("token_labels"))

    @property
    def id(self) -> int | None:
        """What identifies the row."""
        return cast(int | None, self._get("id"))


class Pack(Sample):
    """One row of several sequences, or of parts of them."""

    @property
    def segments(self) -> list[Sequence]:
        """The sequences, in order."""
        return list(self._get("segments"))

    @property
    def width(self) -> int:
        """The row's length, with its padding."""
        return int(self._get("width"))


class Tokenizer(Wrapper):
    """A Hugging Face tokenizer, which runs in Rust."""

    _group = "tokens"

    @staticmethod
    def load(location: Place) -> "Tokenizer":
        """Read a tokenizer.json from a path or a URL."""
        return cast(Tokenizer, call("tokens.load_tokenizer", {"location": location}))

    def id(self, token: str) -> int:
        """The id of one token, such as "<|endoftext|>"."""
        return int(self._call("token_id", token=token))

    def vocabulary_size(self) -> int:
        """One more than the highest id."""
        return int(self._call("vocabulary_size"))

    def encode(self, text: str) -> list[int]:
        """The ids of `text`, without begin or end tokens."""
        return list(self._call("encode", text=text))

    def decode(self, ids: abc.Iterable[int]) -> str:
        """The text of these ids."""
        return str(self._call("decode", ids=ids))


@dataclass(frozen=True)
class CustomTokenizer(Settings):
    """A function from text to ids, and a number that changes whenever its ids would."""

    _group = "tokens"

    encode: abc.Callable[[str], abc.Iterable[int]]
    fingerprint: int


class Vocabulary(Wrapper):
    """Tokens and their ids. The pad token is found by its name, unless `pad_token` gives that."""

    _group = "tokens"

    def __init__(self, tokens: abc.Mapping[str, int], *, pad_token: str | None = None) -> None:
        self._make(tokens=pairs("tokens", tokens), pad_token=pad_token)

    @staticmethod
    def load(location: Place, *, pad_token: str | None = None) -> "Vocabulary":
        """Read a JSON object, a tokenizer.json or a pickled dict. No code in a pickle is run."""
        return cast(Vocabulary, call("tokens.load_vocabulary", locals()))

    def pad_id(self) -> int:
        """The pad token's id."""
        return int(self._call("pad_id"))

    def id(self, token: str) -> int | None:
        """A token's id, if it has one."""
        return cast(int | None, self._call("vocabulary_id", token=token))

    def to_dict(self) -> dict[str, int]:
        """Each token's id."""
        return dict(self._call("vocabulary_items"))


class Chat(Wrapper):
    """How `Dataset.chats` tokenises conversations, as `apply_chat_template` does in transformers.

    Give a Jinja `template`, or the tokenizer_config.json that has one as `config`. `field` holds
    the messages, by default "messages". `truncate` is the most tokens that are kept.
    """

    _group = "tokens"

    def __init__(
        self,
        tokenizer: Tokenizer,
        *,
        template: str | None = None,
        config: Place | None = None,
        variables: abc.Mapping[str, Any] | None = None,
        field: str | None = None,
        truncate: int | None = None,
    ) -> None:
        self._make(**{**locals(), "variables": json.dumps(dict(pairs("variables", variables)))})


class Lengths(Wrapper):
    """The number of tokens of each of a dataset's samples, before any shuffle."""

    _group = "tokens"

    def __init__(self, lengths: abc.Iterable[int]) -> None:
        self._make(lengths=lengths)

    @staticmethod
    def of(dataset: Dataset[Any], *, field: str | None = None, tag: str | None = None) -> "Lengths":
        """Count each sequence's tokens, or read the `field` of each record, in one pass.

        With a `tag`, the result is saved under it in the cache folder, for other ranks and runs.
        """
        return cast(Lengths, call("tokens.measure", locals()))

    def capped(self, most: int) -> "Lengths":
        """The lengths after truncation to `most`."""
        return cast(Lengths, self._call("capped", most=most))

    def values(self) -> Ids:
        """One for each sample."""
        return cast(Ids, self._call("lengths"))


@dataclass(frozen=True)
class LengthGrouped(Sampler, Settings):
    """Batches of `size` sequences of similar length, over all ranks or `per_rank`."""

    lengths: Lengths
    size: int
    _: KW_ONLY
    per_rank: bool = False
    tail: Tail | None = None


@dataclass(frozen=True)
class TokenBudget(Sampler, Settings):
    """Batches of at most `tokens`, padding included, over all ranks or `per_rank`.

    Lengths count rounded up to `multiple_of`. `window` samples are sorted together.
    """

    lengths: Lengths
    tokens: int
    _: KW_ONLY
    per_rank: bool = False
    multiple_of: int | None = None
    window: int | None = None


class Tasks(Wrapper):
    """The labels of whole sequences, each named after its field. Each method returns a copy."""

    _group = "tokens"

    def __init__(self) -> None:
        self._make()

    @staticmethod
    def load(location: Place) -> "Tasks":
        """Read what `save` wrote."""
        return cast(Tasks, call("tokens.load_tasks", {"location": location}))

    def save(self, location: Place) -> None:
        """Write the tasks and their classes to a path or a URL, atomically."""
        self._call("save", location=location)

    def class_(self, name: str) -> Self:
        """Add a task whose strings or integers `fit` numbers from 0, in sorted order."""
        return cast(Self, self._call("class_", name=name))

    def class_of(self, name: str, classes: abc.Iterable[str | int]) -> Self:
        """Add a task with these classes, in this order."""
        return cast(Self, self._call("class_of", name=name, classes=map(str, classes)))

    def integer(self, name: str) -> Self:
        """Add a task whose integers are delivered as they are."""
        return cast(Self, self._call("integer", name=name))

    def float(self, name: str) -> Self:
        """Add a task of float32."""
        return cast(Self, self._call("float", name=name))

    def integers(self, name: str, length: int) -> Self:
        """Add a task with `length` integers for each row."""
        return cast(Self, self._call("integers", name=name, length=length))

    def floats(self, name: str, length: int) -> Self:
        """Add a task with `length` floats for each row."""
        return cast(Self, self._call("floats", name=name, length=length))

    def ignore(self, integer: int, floating: _Float) -> Self:
        """Set what a missing label becomes in each kind of task. The default is -100."""
        return cast(Self, self._call("ignore", integer=integer, floating=floating))

    def unlabeled(self) -> Self:
        """Read no label, and give each task an empty array."""
        return cast(Self, self._call("unlabeled"))

    def fit(self, sequences: Dataset[Sequence]) -> Self:
        """Find the classes of each class task that has none yet, in one pass."""
        return cast(Self, self._call("fit", sequences=sequences))

    def names(self) -> list[str]:
        """The tasks' names, in the order in which they were added."""
        return list(self._call("names"))

    def classes(self, name: str) -> list[str] | None:
        """A task's classes, in the order of their ids, if it has any."""
        return cast(list[str] | None, self._call("classes", name=name))


@exported
@dataclass(frozen=True)
class PaddedTokens:
    """A batch of sequences. `token_labels` are padded with -100, and `labels` has each task's."""

    input_ids: Array
    attention_mask: Array
    token_labels: Array | None
    labels: dict[str, Array]
    row_ids: Array


@exported
@dataclass(frozen=True)
class PackedTokens:
    """A batch of packed rows. `cumulative_lengths` and `max_length` are for FlashAttention."""

    input_ids: Array
    position_ids: Array
    segment_ids: Array
    token_labels: Array | None
    cumulative_lengths: Array
    max_length: int


@dataclass(frozen=True)
class TokenBatch(Collator, Settings):
    """Pads `Sequence`s or lists of ids into `PaddedTokens`, and makes `PackedTokens` of `Pack`s.

    `pad` is the pad id, or a vocabulary that the ids are also checked against. `padding` is
    "longest", a fixed length or "none". Nothing is cut unless `truncate` gives a length.
    `shifted_labels` makes each token's label the next token; leave it off for a model that shifts
    them itself, as those of transformers do.
    """

    _group = "tokens"

    pad: int | Vocabulary
    _: KW_ONLY
    padding: Literal["longest", "none"] | int | None = None
    multiple_of: int | None = None
    side: Side | None = None
    truncate: int | None = None
    truncate_side: Side = "right"
    keep_end_token: int | None = None
    shifted_labels: bool = False
    tasks: Tasks | None = None
    dtype: DType = "int64"


@dataclass(frozen=True)
class Document:
    """A document as a `Rewrite` sees it. `rng` repeats in each epoch, and `epoch_rng` does not."""

    text: str
    ids: list[int]
    rng: np.random.Generator
    epoch_rng: np.random.Generator


class Rewrite(NamedTuple):
    """Gives each document's new ids, of which it must always give as many. `tag` stands for it."""

    function: abc.Callable[[Document], abc.Iterable[int]]
    tag: str
    seed: int = 0


class Corpus:
    """Raw text that is tokenised and packed as it is read."""

    @staticmethod
    def open(
        location: Place,
        tokenizer: Tokenizer | CustomTokenizer,
        length: int,
        *,
        packing: Literal["split", "best_fit"] = "split",
        begin_token: int | None = None,
        end_token: int | None = None,
        keep_remainder: bool = False,
        field: str | None = None,
        documents: Literal["files", "paragraphs", "lines"] | None = None,
        skip_bad_documents: bool = False,
        max_document_bytes: int | None = None,
        rewrite: Rewrite | None = None,
        threads: int | None = None,
        fresh_index: bool = False,
        **options: Unpack[RecordOptions],
    ) -> Dataset[Pack]:
        """Rows of `length` tokens. The first opening counts the tokens, and caches the counts.

        `field` holds a record's text, and `documents` says what makes one of plain text.
        """
        arguments = {**locals(), **record_arguments(location, options)}
        if rewrite is not None:
            function, tag, seed = rewrite

            def hook(text: str, ids: list[int], seeds: tuple[bytes, bytes]) -> abc.Iterable[int]:
                return function(Document(text, ids, generator(seeds[0]), generator(seeds[1])))

            arguments["rewrite"] = ((tag, seed), hook)
        return cast(Dataset[Pack], call("tokens.corpus", arguments))


class TokenFiles:
    """Files of token ids: Megatron's, llm.c's, NumPy's or bare."""

    @staticmethod
    def open(
        location: Place,
        length: int,
        *,
        dtype: Literal["uint16", "uint32", "int32"] | None = None,
        end_token: int | None = None,
        keep_remainder: bool = False,
    ) -> Dataset[Pack]:
        """Rows of `length` tokens. `dtype` and `end_token` are for files that do not state them."""
        return cast(Dataset[Pack], call("tokens.files", locals()))
