"""Makes shards of real text: `text_corpus.py FOLDER OUT [COPIES]`.

FOLDER holds unpacked documentation packages. Each distinct text file or web page is one document.
"""

import gzip
import hashlib
import html
import json
import random
import re
import sys
from pathlib import Path

import zstandard

SHARDS = 64
MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^>]*>", re.DOTALL)


def text_of(path: Path) -> str:
    name = path.name.removesuffix(".gz")
    if not name.endswith((".txt", ".rst", ".pod", ".html")):
        return ""
    raw = path.read_bytes()
    text = (gzip.decompress(raw) if name != path.name else raw).decode(errors="replace")
    if name.endswith(".html"):
        text = re.sub(r"\n\s*\n\s*", "\n\n", html.unescape(MARKUP.sub("", text)))
    return text.strip()


def repeated_share(documents: list[str]) -> float:
    """The share of the text that is in lines of over 40 characters which came before."""
    seen: set[bytes] = set()
    repeated = 0
    for line in (line for text in documents for line in text.splitlines() if len(line) > 40):
        digest = hashlib.md5(line.encode()).digest()
        repeated += len(line) if digest in seen else 0
        seen.add(digest)
    return repeated / sum(map(len, documents))


def main() -> None:
    source, out = Path(sys.argv[1]), Path(sys.argv[2])
    copies = int(sys.argv[3]) if len(sys.argv) > 3 else 1
    files = (path for path in sorted(source.rglob("*")) if path.is_file())
    documents = sorted({text for text in map(text_of, files) if len(text) > 200})
    out.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(documents)]
    rng = random.Random(0)
    rng.shuffle(lines)
    for shard in range(SHARDS):
        content = "".join(lines[shard::SHARDS]).encode()
        (out / f"part-{shard:03}.jsonl.zst").write_bytes(zstandard.compress(content) * copies)
    megabytes = sum(len(text.encode()) for text in documents) / 1e6
    print(f"{len(documents)} documents, {megabytes:.0f} MB, {copies} times over")
    print(f"{repeated_share(documents):.0%} of one copy is in long lines that repeat")


if __name__ == "__main__":
    main()
