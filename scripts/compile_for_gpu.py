"""Compiles the hot programs for an NVIDIA GPU that is not there, and counts what they would do.

    pip install jax-cuda12-plugin==VERSION jax-cuda12-pjrt==VERSION  # The version of your JAX.
    pip install nvidia-cuda-nvcc-cu12 nvidia-cuda-runtime-cu12
    python scripts/compile_for_gpu.py h100.txtpb

The argument describes the GPU: it is XLA's `GpuTargetConfigProto`, as text. Nothing is run or
timed. The exit status is 1 if a step has a loop of unknown count.
"""

import argparse
import importlib.util
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies

import rntn

# The instructions that launch work on the device.
_KERNEL = re.compile(r" (fusion|custom-call|copy|sort|dot|scatter)\(")


class Captured(BaseException):
    """Stops the product at its first call of a program. Holds the program and its arguments."""


class Watched:
    """Stands in for `jax.jit`, so that the programs and shapes are the product's own."""

    wanted = ""
    jit = staticmethod(jax.jit)

    def __init__(self, function: Any, **options: Any) -> None:
        self.program, self.name = self.jit(function, **options), getattr(function, "__name__", "")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self.name and re.fullmatch(Watched.wanted, self.name):
            raise Captured(self.program, (arguments, named))
        return self.program(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.program, name)


def train(*overrides: str, runs: int = 1, infer: bool = False) -> None:
    from rntn.config.compose import compose
    from rntn.runs.job import Planner
    from rntn.runs.trials import Trials

    job = Planner()(compose("train", overrides))
    trial = Trials([job]).of(job)
    if infer:
        trial.scored(trial.initial, "dev")
    elif job.encoder.fine_tunes:
        next(trial.trainer.few_at_a_time(trial.first, 0))
    else:
        trial.trainer.epoch([trial.first._replace(data_seed=seed) for seed in range(runs)])


def programs(encoder: str) -> dict[str, tuple[str, Callable[[], Any]]]:
    """For each row: the name of the jitted function, and something that calls it."""
    composers = "vecavg", "pool", "rnn", "mvrnn", "rntn", "treelstm", "childsum"
    tuned = "encoder=pretrained", f"encoder.name={encoder}", "encoder.freeze=false"
    vectors = "sgns", "cbow", "glove"
    # The SU-RNN needs syntactic categories, which SST lacks.
    return {
        **{name: ("steps", partial(train, f"model={name}")) for name in composers},
        "surnn": ("steps", partial(train, "model=surnn", "data=sick")),
        "fused": ("_fused_steps", partial(train, "model=rntn", runs=8)),
        "inference": ("_infer", partial(train, "model=rntn", infer=True)),
        "bilstm": ("steps", partial(train, "model=rntn", "encoder=bilstm")),
        "pretrained": ("steps", partial(train, "model=treelstm", *tuned)),
        **{name: (".*steps", partial(rntn.embed, f"embedding={name}")) for name in vectors},
        "parser": ("_update", rntn.train_parser),
        "parsing": ("_decode", lambda: rntn.Parser.load().parse([["word"] * 20] * 64)),
    }


def compiled_for(device: Any, name: str, call: Callable[[], Any]) -> Any:
    def abstract(value: Any) -> Any:
        if not isinstance(value, jax.Array | np.ndarray | np.generic):
            return value
        kind = jax.dtypes.canonicalize_dtype(value.dtype)
        sharding = jax.sharding.make_single_device_sharding(device)
        return jax.ShapeDtypeStruct(value.shape, kind, sharding=sharding)

    Watched.wanted = name
    try:
        call()
    except Captured as captured:
        program, (arguments, named) = captured.args[0], jax.tree.map(abstract, captured.args[1])
    else:
        sys.exit(f"no jitted function named {name} was called")
    return program.lower(*arguments, **named).compile()


def counts(hlo: str, has_many_steps: bool) -> Counter[str]:
    """Of one step: its kernels, their launches, its loops of unknown count and its branches."""
    found = re.findall(r"^(ENTRY )?(%\S+) [^\n]*\{\n(.*?)^\}", hlo, re.MULTILINE | re.DOTALL)
    bodies = {name: body.splitlines() for _, name, body in found}

    def called(line: str) -> Iterator[Counter[str]]:
        names = re.findall(r"(?:body|to_apply|_computations?)=(\{.*?\}|[^,]+)", line)
        return map(count, re.findall(r"%[\w.-]+", " ".join(names)))

    def count(name: str) -> Counter[str]:
        total = Counter[str]()
        for line in bodies[name]:
            if " while(" in line:
                [body], turns = called(line), re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
                body["launches"] *= int(turns[1]) if turns else 1
                total += body + Counter(unknown=not turns)
            elif " conditional(" in line:
                total += max(called(line), key=lambda each: each["launches"]) + Counter(branches=1)
            elif " call(" in line:
                total += next(called(line))
            elif _KERNEL.search(line):
                total += Counter(kernels=1, launches=1)
        return total

    [entry] = (name for is_entry, name, _ in found if is_entry)
    if not has_many_steps:
        return count(entry)
    loops = (next(called(line)) for line in bodies[entry] if " while(" in line)
    return max(loops, key=lambda each: each["kernels"])


def absent_gpu(description: Path) -> Any:
    if not (
        nvcc := importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cuda_nvcc")
    ):
        sys.exit("CUDA's compiler is not installed; --help lists the packages")
    folder = next(iter(nvcc.submodule_search_locations or []))
    os.environ["XLA_FLAGS"] = f"--xla_gpu_autotune_level=0 --xla_gpu_cuda_data_dir={folder}"
    jax.config.update("jax_platforms", "cpu")
    jax.devices()  # This loads the plug-in.
    target = {"target_config": description.read_text(), "topology": "1x1x1"}
    return topologies.get_topology_desc(platform="cuda", **target).devices[0]


def main() -> None:
    # Libraries must get the real `jit`, and all of rntn's modules the stand-in.
    for library in ("flax.linen", "optax"):
        importlib.import_module(library)
    vars(jax).update(jit=Watched, default_backend=lambda: "gpu")

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("target", type=Path, help="the description of the GPU")
    parser.add_argument("--only", nargs="+", choices=list(programs("")), metavar="PROGRAM")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--dump", type=Path, metavar="DIR", help="keep each program's text here")
    options = parser.parse_args()
    device, unknown = absent_gpu(options.target), 0

    print("| program | kernels | launches a step | loops of unknown count | branches | memory |")
    print("|---" + "|--:" * 5 + "|")
    for label, (name, call) in programs(options.encoder).items():
        if label not in (options.only or [label]):
            continue
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            compiled = compiled_for(device, name, call)
        if options.dump:
            options.dump.mkdir(parents=True, exist_ok=True)
            (options.dump / f"{label}.txt").write_text(compiled.as_text())
        step, used = counts(compiled.as_text(), "steps" in name), compiled.memory_analysis()
        size = used.argument_size_in_bytes + used.temp_size_in_bytes
        size += used.output_size_in_bytes - used.alias_size_in_bytes
        launches = "unknown" if step["unknown"] else f"{step['launches']:,}"
        cells = label, step["kernels"], launches, step["unknown"], step["branches"]
        print(f"| {' | '.join(map(str, cells))} | {size / 1e6:,.0f} MB |", flush=True)
        unknown += step["unknown"]
    sys.exit(1 if unknown else 0)


if __name__ == "__main__":
    main()
