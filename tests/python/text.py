"""What Python's own tools make of text: `text.py JOB SOURCE OUT`, or `text.py fetch OUT`."""

import gzip
import json
import random
import shutil
import sys
import sysconfig
from pathlib import Path

MODELS = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
LLAMA_3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PIECES = [
    *["", " ", "  ", "\n", "\r\n", "\n\n ", "\t", "\x00", "\x1f", "\x7f", "\x85", "\xa0", "\xad"],
    *["\u200b", "\u200d", "\u2028", "\u3000", "\ufeff", "\ufffd", "\u202e", "\u2581", "\u0120"],
    *["'s", "'S", "'LL", "\u2019s", "\u017f", "\u0130", "\xdf", "\u03a3", "\ufb01", "\u2167"],
    *["e\u0301", "\xe9", "\u0301", "\uff21", "\u0663", "\xbd", "1234567", "3.14", "...", "--"],
    *["\u4e2d\u6587", "\u304b\u3099", "\ud55c\uae00", "\u1112\u1161", "\u0e44\u0e17\u0e22"],
    *["\u0928\u092e\u0938\u094d\u0924\u0947", "\u05e9\u05dc\u05d5\u05dd", "\U00020000"],
    *["\U0001f468\u200d\U0001f469\u200d\U0001f467", "\U0001f1eb\U0001f1f7", "\U0010ffff"],
    *["<|endoftext|>", "<|im_end|>", "[SEP]", "[MASK]", "</s>", "<mask>", "<extra_id_0>", "<|"],
    *["word", "Hello", "##ing", "x" * 150, "https://a.b/c?d=e", "snake_case", '"', "\\"],
]


def fetch(out):
    from huggingface_hub import hf_hub_download

    for name, model in MODELS.items():
        (out / name).mkdir(parents=True, exist_ok=True)
        for file in ["tokenizer.json", *["tokenizer_config.json"] * (name == "smollm2")]:
            if not (out / name / file).exists():
                shutil.copy(hf_hub_download(model, file), out / name / file)


def texts():
    """Python's own library as real text, and pieces that trip tokenizers, alone and together."""
    library, rng = Path(sysconfig.get_path("stdlib")), random.Random(0)
    files = [*sorted(library.glob("*.py"))[::6], library / "pydoc_data/topics.py"]
    real = [file.read_text(errors="replace")[:200_000] for file in files]
    mixed = ["".join(rng.choices(PIECES, k=rng.randrange(2, 9))) for _ in range(3000)]
    return [*real, *PIECES, *mixed, " " * 5000, "a" * 20_000, "\n" * 3000, "\u4e2d" * 4000]


def variants(source):
    """Each real tokenizer.json, and SmolLM2's vocabulary behind Llama 3's pre-tokeniser."""
    files = {name: json.loads((source / name / "tokenizer.json").read_text()) for name in MODELS}
    split = {"type": "Split", "pattern": {"Regex": LLAMA_3_PATTERN}, "behavior": "Isolated"}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    steps = [split | {"invert": False}, byte_level | {"use_regex": False}]
    files["llama3"] = files["smollm2"] | {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": files["smollm2"]["model"] | {"ignore_merges": True},
    }
    return files


def ids(source, out):
    import tokenizers

    assert tokenizers.__version__.startswith("0.23.")
    everything = texts()
    (out / "texts.json").write_text(json.dumps(everything))
    lines = "".join(json.dumps({"text": text}) + "\n" for text in everything)
    (out / "texts.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    for name, file in variants(source).items():
        (out / name).mkdir()
        (out / name / "tokenizer.json").write_text(json.dumps(file))
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(file))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        encodings = tokenizer.encode_batch(everything, add_special_tokens=False)
        (out / name / "ids.json").write_text(json.dumps([encoding.ids for encoding in encodings]))


# The assistant's part lies between `[[` and `]]`.
HEADERS = """{{- bos_token }}
{%- if tools %}
    {%- for tool in tools %}
{{ tool | tojson(indent=2) }} {{ tool | tojson }} {{ tool.function.parameters }}
    {% endfor %}
{% endif %}
{% for message in messages %}
    {% if message.role == 'assistant' %}
<|im_start|>assistant
[[{{ message.thinking }}{{ (message.content or '').strip() }}
        {%- for call in message.tool_calls %}{{ call | tojson(sort_keys=false) }}{% endfor %}
<|im_end|>]]
    {%- else %}
<|im_start|>{{ message['role'] | upper }}
{{ message.content | trim }}<|im_end|>
    {% endif %}
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}"""
# Tokens lie across both ends of its turns.
PLAIN = (
    "{% for m in messages %}{% if m.role == 'assistant' %}Assistant: [[{{ m.content }}]]"
    "{% else %}{{ m.role.title() }}: {{ m.content }}{% endif %}{% if not loop.last %}.{% endif %}"
    "{% endfor %}{% if add_generation_prompt %}.Assistant: {% endif %}"
)
TOOL = {
    "name": "w\xe9",
    "parameters": {"z": [1, 2.5, 1e-7, None], "a": {}, "on": True, "q": "it's"},
}


def conversations(with_tools, name):
    rng = random.Random(1)
    # The offsets of `tokenizers` 0.23 slip where T5's normaliser deletes a control character.
    pieces = [piece for piece in PIECES if name != "t5" or piece.isprintable()]
    for number in range(150):
        roles = ["system"] * (number % 3 == 0) + ["user", "assistant"] * rng.randrange(1, 4)
        said = ("".join(rng.choices([*pieces, *["Yes ", "no"] * 20], k=5)) + "k" for _ in roles)
        messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]
        if with_tools and number % 2:
            messages[-1] |= {"content": None, "tool_calls": [TOOL], "reasoning": "Hm."}
            yield {"messages": messages, "tools": [{"type": "function", "function": TOOL}]}
        else:
            yield {"messages": messages}


def chats(source, out):
    """`transformers` needs generation blocks. forebay gets the templates without them too."""
    from transformers import PreTrainedTokenizerFast

    files = variants(source)
    own = json.loads((source / "smollm2/tokenizer_config.json").read_text())["chat_template"]
    turn = "message['content'] + '<|im_end|>' + '\n'}}"
    branches = "{% if message.role == 'assistant' %}[[{{ TURN]]{% else %}{{ TURN{% endif %}"
    marked = own.replace(" + " + turn, "}}" + branches.replace("TURN", turn))
    cases = [("smollm2", marked, own), ("llama3", HEADERS, None), ("gpt2", HEADERS, None)]
    cases += [("smollm2", PLAIN, None), ("llama3", PLAIN, None), ("t5", PLAIN, None)]
    for number, (name, template, bare) in enumerate(cases):
        blocks = template.replace("[[", "{% generation %}").replace("]]", "{% endgeneration %}")
        bare = bare or template.replace("[[", "{% if true %}").replace("]]", "{% endif %}")
        for kind, given in {"blocks": blocks, "bare": bare}.items():
            case = out / f"{number}-{name}-{kind}"
            case.mkdir()
            (case / "tokenizer.json").write_text(json.dumps(files[name]))
            config = {"chat_template": given, "bos_token": "<|endoftext|>"}
            (case / "tokenizer_config.json").write_text(json.dumps(config))
            tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(case / "tokenizer.json"))
            records, expected = list(conversations(template == HEADERS, name)), []
            for record in records:
                options = {"tools": record.get("tools"), "bos_token": config["bos_token"]}
                ids, masks = (
                    tokenizer.apply_chat_template(
                        record["messages"],
                        chat_template=own,
                        return_assistant_tokens_mask=own is blocks,
                        **options,
                    )
                    for own in (given, blocks)
                )
                assert ids["input_ids"] == masks["input_ids"]
                expected.append(dict(masks))
            (case / "chats.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
            (case / "expected.json").write_text(json.dumps(expected))


def megatron(source, out):
    import torch
    from megatron.core.datasets.indexed_dataset import IndexedDataset, IndexedDatasetBuilder

    dataset = IndexedDataset(str(source))
    assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
    documents = [dataset[number].tolist() for number in range(len(dataset))]
    (out / "documents.json").write_text(json.dumps(documents))
    for name, size in {"same": 1 << 30, "sentences": 7}.items():
        builder = IndexedDatasetBuilder(str(out / f"{name}.bin"), dataset[0].dtype.type)
        for document in documents:
            for start in range(0, len(document), size):
                builder.add_item(torch.tensor(document[start : start + size]))
            builder.end_document()
        builder.finalize(str(out / f"{name}.idx"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
