"""SICK (Marelli et al. 2014; CC BY-NC-SA 3.0): sentence pairs, with relatedness and entailment.

The dependency trees are the Stanford parser's, as the MP-CNN-Torch repository keeps them.
"""

from pathlib import Path
from typing import Literal

from rntn.downloads import Download, fetch
from rntn.errors import InputError
from rntn.trees.pairs import paired
from rntn.trees.parents import scan_parents
from rntn.trees.tree import pack
from rntn.trees.trees import Trees

URL = (
    "https://raw.githubusercontent.com/castorini/MP-CNN-Torch/"
    "68cb72f677062113f54071fc9b8c05e7b5ff6152/data/sick"
)
CLASS_NAMES = ("contradiction", "neutral", "entailment")
_TABLES = {"train": "SICK_train.txt", "dev": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}
_ENDINGS = {"words": "toks", "parents": "parents", "relations": "rels"}
SHA256 = {
    "SICK_train.txt": "266cf8047149bd1d68138dd30439f3122bff30069740ac6705bb6197d9f1b48e",
    "SICK_trial.txt": "5a88cfb62f8c6bd2a3cce0f2421ba2cb8c2be5ab4a800f6f01e2c64aafb7db56",
    "train/a.toks": "b2b441a0c22188f2f5634b14dacd2330c16eff822ff1c6d03edda0a0eb73df68",
    "train/a.parents": "dc72e316e442ee67a382dde5fb8935326ef6e055658af9093e2a8de1f7feca00",
    "train/a.rels": "bbc30393f4622ad6981afc38e7b380bb98f8d654345f3345e1e320d88bd47cbd",
    "train/b.toks": "81d0bda6ee2f79bbdde2f149288784dfa6210d27d4a97f9c8c2e10583e523cd2",
    "train/b.parents": "4d7d28291081e92539fcc5143bb305565d38c901903814fc989b8a717992cd05",
    "train/b.rels": "22a64c583658cb547fe986747b8baf4890a4e61ff18cfd967259658659097d7b",
    "dev/a.toks": "81a5f0b3798fc15e8a0476a977c3709b652c098fe103343a1a81ed656da7eef7",
    "dev/a.parents": "2ca991af7081514100e10383cd2607f925912a8eceaa8cbae309ca6583ffc2b3",
    "dev/a.rels": "0aa7eb52a62776836c56e27211a9d8f51201200f08f644af7d8dc6e7bc672092",
    "dev/b.toks": "f8a2e86fea60c23b23de390e877aac33cd1b93ed7f8e1796078859743e981ad9",
    "dev/b.parents": "ccde3959a9f675db299c570fef622da0d349b1702a9ef62295cc94b9d9cefc61",
    "dev/b.rels": "37b4b66d1df84675afd0dcee6f8756668b663c31f1a6138750019459141bfa8e",
    "test/a.toks": "3c769f53f5dc63bce9397e8ee620d20f05ffa71ea8ac5f220f65d4d6e8bb5f28",
    "test/a.parents": "0f5b422b11cf0be7f63a9a86e4f55800c29c45f212042a49e885c76a5c4f11bb",
    "test/a.rels": "29bc36be3d18c0ea435d02f025501c498ee3d16a377ec31ad918c2c1d5412891",
    "test/b.toks": "e33957756776134c964c77c5d3fcf0c8c29b6220bc21375740182b76972ad4f3",
    "test/b.parents": "d832dc70cb9d985be56dd17df9be895ed7f22c31671fb873f08ca19afbf48735",
    "test/b.rels": "3ff1a5554007e2fa16c9f672da0d40206ce21cf85109fefe71724560325a9d10",
    "SICK_test_annotated.txt": "2b8aa806658d6fc23c6824c83776c2d4fee7556000817b5ec0f982861413b7d0",
}


def read_sick(
    label: Literal["relatedness", "entailment"] = "relatedness",
) -> tuple[dict[str, Trees], tuple[str, ...]]:
    """SICK's `train`, `dev` and `test` pairs of dependency trees, and the names of the classes.

    The files come from the folder `sick` in `RNTN_DATA`, or are downloaded once.

    Args:
        label: `relatedness` gives each pair a target from 1 to 5, and there are no classes.
            `entailment` gives it one of three classes.

    >>> splits, class_names = rntn.read_sick("entailment")  # doctest: +SKIP
    >>> len(splits["train"]), class_names  # doctest: +SKIP
    (4500, ('contradiction', 'neutral', 'entailment'))
    """
    if label not in ("relatedness", "entailment"):
        raise InputError(f"SICK's labels are relatedness and entailment, not {label!r}")
    splits = {split: _pairs(split, label) for split in _TABLES}
    return splits, CLASS_NAMES if label == "entailment" else ()


def _pairs(split: str, label: str) -> Trees:
    rows = _file(_TABLES[split]).read_text(encoding="utf-8").splitlines()[1:]
    ids, _, _, scores, judgements = zip(*(row.split("\t") for row in rows), strict=True)
    first, second = (
        pack(scan_parents({role: _file(f"{split}/{side}.{end}") for role, end in _ENDINGS.items()}))
        for side in "ab"
    )
    if label == "entailment":
        pairs = paired(first, second, [CLASS_NAMES.index(each.lower()) for each in judgements])
    else:
        pairs = paired(first, second, targets=list(map(float, scores)))
    return pairs.with_root_feature("row", ids)


def _file(name: str) -> Path:
    alternative = "To train on pairs of your own, give data=files a table with two text columns."
    return fetch(Download(f"{URL}/{name}", SHA256[name], alternative, f"sick/{name}"))
