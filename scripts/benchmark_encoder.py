"""Times a step of fine-tuning RoBERTa on SST, beside Transformers on PyTorch.

    pip install '.[pretrained,reference]'
    python scripts/benchmark_encoder.py

Ours is `experiment=roberta_tree`, with its Tree-LSTM and a loss at every node. The peer only
classifies sentences. It has batches of equal length and fused Adam. Like ours it uses bfloat16 if
the CPU has it, leaves the table of pieces frozen and has no dropout on attention weights.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from rntn.config.compose import compose
from rntn.models.encoders.pieces import as_text
from rntn.precision import has_bfloat16
from rntn.runs.job import Job, Planner
from rntn.runs.provenance import processor
from rntn.runs.trials import Trials

Steps = Callable[[], int]
"""Takes a few steps, and says how many."""


def ours(job: Job) -> Steps:
    trial = Trials([job]).of(job)
    epoch = trial.trainer.few_at_a_time(trial.first, 0)
    return lambda: next(epoch)[2]


def theirs(job: Job, steps: int) -> Steps:
    name, train = job.settings.encoder["name"], job.dataset.train
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=5, attention_probs_dropout_prob=0.0
    ).train()
    model.get_input_embeddings().requires_grad_(False)
    optimizer = torch.optim.Adam(
        [x for x in model.parameters() if x.requires_grad], 3e-5, fused=True
    )
    pieces = tokenizer([as_text(words)[0] for words in train.sentences()])["input_ids"]
    by_length = np.argsort(list(map(len, pieces)))
    batches = np.array_split(by_length, len(train) // job.settings.train.batch_size)

    def take() -> int:
        # From short to long, so that their mean length is the data's.
        for chosen in batches[len(batches) // steps // 2 :: len(batches) // steps][:steps]:
            batch = tokenizer.pad({"input_ids": [pieces[at] for at in chosen]}, return_tensors="pt")
            labels = torch.tensor(train.labels[train.roots[chosen]], dtype=torch.long)
            with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16()):
                loss = model(**batch, labels=labels).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        return steps

    return take


def seconds_a_step(take: Steps, at_least: int) -> float:
    began, steps = time.perf_counter(), 0
    while steps < at_least:
        steps += take()
    return (time.perf_counter() - began) / steps


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    command.add_argument("--rounds", type=int, default=3)
    command.add_argument("overrides", nargs="*", help="of experiment=roberta_tree")
    options = command.parse_args()
    job = Planner()(compose("train", ["experiment=roberta_tree", *options.overrides]))
    contenders = ours(job), theirs(job, 10)
    for take, steps in zip(contenders, (32, 10), strict=True):  # The usual shapes are compiled.
        seconds_a_step(take, steps)
    rounds = [[seconds_a_step(take, 10) for take in contenders] for _ in range(options.rounds)]
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    print(f"{processor()}: rntn {own:.2f} s, Transformers {peer:.2f} s, {peer / own:.2f}×")
