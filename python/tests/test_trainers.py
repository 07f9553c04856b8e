"""Lightning and transformers see each sample once, in the same order after a resume."""

import importlib.util
import json
import subprocess

import pytest
from test_examples import TORCHRUN

#: Each run's gradient accumulation, the step that it resumes, the batches before that step, and
#: whether they are endless. An epoch has four, which with accumulation make a step of three and one
#: of one.
RUNS = [[1, step, step, 0] for step in (0, 2, 4, 7)] + [[1, step, step, 1] for step in (0, 5)]
RUNS += [[3, step, before, 0] for step, before in enumerate([0, 3, 4, 7])]


@pytest.mark.parametrize("package", ["lightning", "transformers"])
def test_two_ranks_share_the_batches_and_resume(tmp_path, monkeypatch, package):
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed")
    import trainers

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [*TORCHRUN, "--nproc-per-node=2", trainers.__file__, f"in_{package}", tmp_path]
    done = subprocess.run([*command, *map(str, RUNS)], capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()

    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    whole = [batch["number"].tolist() for batch in trainers.batches().epochs(trainers.EPOCHS)]
    for run, *halves in zip(RUNS, *ranks, strict=True):
        assert [first + second for first, second in zip(*halves, strict=True)] == whole[run[2] :], (
            run
        )


def test_the_trainer_refuses_what_it_would_ignore_or_skip_twice():
    pytest.importorskip("transformers")
    import trainers
    from forebay.huggingface import Trainer

    batches = trainers.batches()
    saved = next(iter(trainers.batches())).checkpoint()
    for name, arguments in [
        ("eval_dataset", {"eval_dataset": {"own": batches}}),
        ("data_collator", {"data_collator": dict}),
        ("train_dataset", {"train_dataset": batches.resume(saved)}),
        ("train_dataset", {"train_dataset": batches.start_at_step(1)}),
    ]:
        with pytest.raises((TypeError, ValueError), match=f"argument `{name}`"):
            Trainer(trainers.Model(), **{"train_dataset": batches, **arguments})
