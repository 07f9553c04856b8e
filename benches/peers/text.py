"""Times forebay and its peers on raw text, in turn: `text.py FOREBAY SHARDS TOKENIZER [ROUNDS]`.

The tokenizer is GPT-2's tokenizer.json, and text_corpus.py makes the shards.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from text_peers import BATCH, LENGTH, PEERS

WARM_UP, TIMED = 3.0, 10.0


def time_peer(name: str, setting: int, shards: str, tokenizer: str) -> float:
    make, settings = PEERS[name]
    batches = make(sorted(Path(shards).glob("*.zst")), tokenizer, *settings[setting])
    assert tuple(next(batches).shape) == (BATCH, LENGTH)
    for seconds in (WARM_UP, TIMED):
        began, count = time.perf_counter(), 0
        while time.perf_counter() - began < seconds:
            next(batches)
            count += 1
    return count * BATCH * LENGTH / (time.perf_counter() - began)


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main() -> None:
    if sys.argv[1] == "--peer":
        print(time_peer(sys.argv[2], int(sys.argv[3]), *sys.argv[4:6]), flush=True)
        return
    forebay, shards, tokenizer = sys.argv[1:4]
    flags = f"--workload text --end-token <|endoftext|> --length {LENGTH} --threads 2 --epochs 3"
    rates: dict[str, list[float]] = {}
    for _ in range(int(sys.argv[4]) if len(sys.argv) > 4 else 3):
        ours = output(forebay, "bench", shards, "--tokenizer", tokenizer, "--json", *flags.split())
        rates.setdefault("forebay", []).append(json.loads(ours)["tokens_per_s"])
        for name, (_, settings) in PEERS.items():
            for place, setting in enumerate(settings):
                peer = output(
                    sys.executable, __file__, "--peer", name, str(place), shards, tokenizer
                )
                rates.setdefault(f"{name} {setting}", []).append(float(peer.split()[-1]))
    for name, own in rates.items():
        ratio = statistics.median(a / b for a, b in zip(rates["forebay"], own, strict=True))
        rounds = ", ".join(f"{rate / 1e6:.1f}" for rate in own)
        print(f"{name:28} {rounds} million tokens/s; forebay is {ratio:.2f} times that")


if __name__ == "__main__":
    main()
