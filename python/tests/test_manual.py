import re
import shutil
from pathlib import Path

import pytest


def test_the_manuals_snippets_run(photos, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    shutil.copytree(photos, tmp_path / "train")
    monkeypatch.chdir(tmp_path)
    first, second = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(first, run := {})
    assert (run["epoch"], run["images"].shape) == (2, (8, 3, 224, 224))
    exec(first, again := {})
    assert "images" not in again, "the checkpoint says that the run has ended"
    exec(second, {})
