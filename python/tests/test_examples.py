import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def output(name, *arguments, launcher=(sys.executable,)):
    command = [*launcher, EXAMPLES / f"{name}.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_examples_of_the_five_systems(data, photos, tmp_path):
    assert "Views(inputs=2, targets=1), inputs (1, 2, 3, " in output(
        "dynamic_batches", data / "scene-*.json", "--views", 1, 2
    )
    assert "linear" in output("prior_bag")
    assert output("kernel_registry").count("on target: True") == 2
    assert output("image_generator", photos).count("inputs (8, 128, 128, 3)") == 3
    (tmp_path / "genes.json").write_text('{"<pad>": 0, "A": 1}')
    cells = '{"input_ids": [1, 1, 1], "kind": "T"}\n{"input_ids": [1], "kind": "B"}\n'
    (tmp_path / "cells.jsonl").write_text(cells)
    found = output("multitask_cells", tmp_path / "cells.jsonl", tmp_path / "genes.json", "kind")
    assert "['B', 'T']" in found and "ids (2, 3), 33% padding" in found


def global_steps(text):
    """Each step's rows over all ranks, and its first rank's loss."""
    pattern = r"step (\d+), rank (\d+): loss (\S+) on rows (.*)"
    lines = [(int(step), rank, *rest) for step, rank, *rest in re.findall(pattern, text)]
    rows, losses = {}, {}
    for step, _, loss, own in sorted(lines):
        rows.setdefault(step, []).extend(json.loads(own))
        losses.setdefault(step, float(loss))
    return rows, losses


def test_two_ranks_are_killed_and_go_on_as_three(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    words = {word: number for number, word in enumerate(["<|endoftext|>", *"abcdefg"])}
    model = {"type": "WordLevel", "vocab": words, "unk_token": "g"}
    parts = {"version": "1.0", "model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps({**parts, "added_tokens": []}))
    (tmp_path / "text.txt").write_text("a b c d e f g " * 400)
    inputs, state = [tmp_path / "text.txt", tmp_path / "tokenizer.json"], tmp_path / "state.pt"

    command = [*TORCHRUN, "--nproc-per-node=2", EXAMPLES / "pretrain_text.py", *inputs, state]
    with subprocess.Popen([*command, "--steps=9999"], stdout=subprocess.PIPE, text=True) as job:
        before = ""
        while "step 7, rank 0" not in before:
            line = job.stdout.readline()
            assert line
            before += line
        children = Path(f"/proc/{job.pid}/task").glob("*/children")
        for rank in " ".join(own.read_text() for own in children).split():
            os.kill(int(rank), signal.SIGKILL)
        before += job.stdout.read()
    before, _ = global_steps(before)
    steps = f"--steps={max(before) + 20}"
    three = [*TORCHRUN, "--nproc-per-node=3"]
    after, losses = global_steps(output("pretrain_text", *inputs, state, steps, launcher=three))
    unbroken, expected = global_steps(
        output("pretrain_text", *inputs, tmp_path / "alone.pt", steps)
    )

    assert 5 <= min(after) <= max(before) + 1
    assert {step: before[step] for step in range(min(after))} | after == unbroken
    assert losses[max(after)] == pytest.approx(expected[max(after)], abs=0.02)
    assert losses[max(after)] < expected[0] / 2
