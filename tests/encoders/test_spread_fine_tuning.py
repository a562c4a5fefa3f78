import pytest
import tiny
from support import chain, command, on_cpu

import rntn


@pytest.mark.slow
@on_cpu
def test_parts_with_different_numbers_of_rows_give_the_whole_batchs_result(tmp_path):
    trees = tmp_path / "trees.txt"
    trees.write_text(f"{chain(110)}\n(0 (0 bad) (1 film))\n(1 good)\n")
    settings = (
        *("data=files", f"data.train={trees}", f"data.dev={trees}", "model=vecavg", "model.dim=4"),
        *("encoder=pretrained", f"encoder.name={tiny.bert(tmp_path / 'bert')}", "train.epochs=3"),
        *("encoder.freeze=false", "optimizer.encoder_lr=0.01"),
        "regularise.pretrained_dropout=0",  # The transformer's masks depend on its rows.
    )
    two = {"JAX_NUM_CPU_DEVICES": "2"}
    done = command("train", *settings, "devices=2", f"out={tmp_path}/two", env=two)
    assert done.returncode == 0, done.stderr
    runs = rntn.Run(tmp_path / "two"), rntn.train(*settings, f"out={tmp_path}/one")
    spread, whole = ([line["dev"]["loss"] for line in run.history] for run in runs)
    assert spread == pytest.approx(whole, rel=1e-3)
    assert whole[2] != pytest.approx(whole[0], rel=0.01)
