"""Trains in Lightning or in transformers, and notes the samples that the model has seen.

Its arguments are the function to call, a folder, and the runs of test_trainers.py.
"""

import json
import sys
from pathlib import Path

import forebay
import torch

SAMPLES, BATCH, EPOCHS = 26, 6, 3
seen = []


def batches(endless=False):
    samples = [{"number": number} for number in range(SAMPLES)]
    data = forebay.Dataset(samples).shuffle(7)
    return (data.repeat() if endless else data).batch(BATCH).collate(forebay.Stack())


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))

    def forward(self, number):
        seen.append(number.tolist())
        return {"loss": (self.weight * number).square().mean()}


def in_lightning(folder, step, accumulation, endless):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def train_dataloader(self):
            rank = forebay.Rank(self.trainer.global_rank, self.trainer.world_size)
            return batches(endless).rank(rank)

        def val_dataloader(self):
            return batches().rank(forebay.Rank.from_env()).prefetch_to(self.device)

        def validation_step(self, batch, _):
            assert batch["number"].shape == (BATCH // 2,)

        def training_step(self, batch, _):
            return self.model(batch["number"])["loss"]

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-4)

    saver = lightning.pytorch.callbacks.ModelCheckpoint
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=forebay.Rank.from_env().world(),
        max_epochs=EPOCHS,
        max_steps=4 * EPOCHS if endless else -1,
        accumulate_grad_batches=accumulation,
        logger=False,
        enable_progress_bar=False,
        callbacks=saver(folder, "{step}", every_n_train_steps=1, save_top_k=-1),
    )
    trainer.fit(Module(), ckpt_path=step and folder / f"step={step}.ckpt")


def in_transformers(folder, step, accumulation, endless):
    import transformers
    from forebay.huggingface import Trainer

    arguments = transformers.TrainingArguments(
        str(folder),
        num_train_epochs=EPOCHS,
        max_steps=4 * EPOCHS if endless else -1,
        gradient_accumulation_steps=accumulation,
        save_steps=1,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
    )
    trainer = Trainer(model=Model(), args=arguments, train_dataset=batches(endless))
    trainer.train(step and str(folder / f"checkpoint-{step}"))


if __name__ == "__main__":
    # With several processes on CPUs, transformers asks for "cpu:0", which PyTorch does not know.
    torch.serialization.register_package(0, lambda _: None, lambda storage, _: storage)
    name, folder, *runs = sys.argv[1:]
    found = []
    for accumulation, step, _, endless in map(json.loads, runs):
        globals()[name](
            Path(folder, f"{accumulation}-{endless}"), step or None, accumulation, endless
        )
        found, seen = [*found, seen], []
    Path(folder, f"{forebay.Rank.from_env().index()}.json").write_text(json.dumps(found))
