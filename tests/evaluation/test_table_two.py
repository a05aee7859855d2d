import numpy as np
import pytest
import torch
from dataset.dolls import doll_set
from safetensors.torch import save_file

from oahuman.evaluation.table_two.__main__ import markdown
from oahuman.evaluation.table_two.study import TRUE_FIELD, Budget, study
from oahuman.evaluation.table_two.variants import VARIANTS
from oahuman.networks.lpips_vgg import CARRIED_FILE, Perceptual


def test_each_variant_learns_its_own_way_and_is_scored(tmp_path):
    doll_set(tmp_path)
    torch.manual_seed(0)
    save_file(Perceptual().state_dict(), tmp_path / CARRIED_FILE)
    budget = Budget(
        size=64, seeds=1, samples=2, start_steps=1, supervisor_steps=2, steps=3, views=2
    )
    scores = study(tmp_path, budget)

    chamfer = {
        name: np.mean([view["chamfer"] for view in rows[0]]) for name, rows in scores.items()
    }
    learned = [chamfer[name] for name in VARIANTS]
    assert len(set(learned)) == 4
    assert chamfer[TRUE_FIELD] < min(learned) <= max(learned) < 3
    row = next(line for line in markdown(scores).splitlines() if line.startswith("| full − VGCC "))
    assert float(row.split()[5]) == pytest.approx(chamfer["full"] - chamfer["VGCC"], abs=6e-4)
