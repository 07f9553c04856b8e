"""Train a tiny language model on raw text, alone or under torchrun. This needs PyTorch.

If it is killed, the same command goes on with the same batches, on any number of ranks.
"""

import argparse
from pathlib import Path

import forebay
import torch
from forebay.tokens import Corpus, TokenBatch, Tokenizer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", help="files of text, JSON Lines or Parquet")
parser.add_argument("tokenizer", help="a tokenizer.json")
parser.add_argument("state", type=Path, help="the file that the run is saved in")
parser.add_argument("--end-token", default="<|endoftext|>")
parser.add_argument("--steps", type=int, default=100)
args = parser.parse_args()

rank, tokenizer = forebay.Rank.from_env(), Tokenizer.load(args.tokenizer)
device = f"cuda:{rank.local()}" if torch.cuda.is_available() else "cpu"
batches = (
    Corpus.open(args.text, tokenizer, 64, end_token=tokenizer.id(args.end_token))
    .shuffle_blocks(42)
    .repeat()
    .rank(rank)
    .batch(6)
    .collate(TokenBatch(0, shifted_labels=True))
    .prefetch_to(device)
)

torch.manual_seed(0)
tokens = tokenizer.vocabulary_size()
model = torch.nn.Sequential(torch.nn.Embedding(tokens, 32), torch.nn.Linear(32, tokens)).to(device)
optimizer = torch.optim.Adam(model.parameters(), 1e-2)
parts = {"model": model, "optimizer": optimizer, "batches": batches}
if args.state.exists():
    for name, state in torch.load(args.state, map_location=device).items():
        parts[name].load_state_dict(state)
if rank.world() > 1:
    torch.distributed.init_process_group("gloo" if device == "cpu" else "nccl")
    model = torch.nn.parallel.DistributedDataParallel(model)

for batch in batches:
    if batch.step() >= args.steps:
        break
    loss = torch.nn.functional.cross_entropy(model(batch.input_ids).mT, batch.token_labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    # One write, so that the ranks' lines do not mix.
    line = f"step {batch.step()}, rank {rank.index()}: loss {loss:.3f} on rows {batch.indices()}\n"
    print(line, end="", flush=True)
    if rank.index() == 0 and batch.step() % 5 == 4:
        unfinished = args.state.with_suffix(".unfinished")
        torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
        unfinished.replace(args.state)

if rank.world() > 1:
    torch.distributed.destroy_process_group()
