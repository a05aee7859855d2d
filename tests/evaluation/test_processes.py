import os

import pytest

from oahuman.errors import OAHumanError
from oahuman.evaluation.speed import processes


def test_a_process_is_measured_without_wait4_as_on_windows(monkeypatch):
    monkeypatch.delattr(os, "wait4", raising=False)
    script = "import time; held = b'x' * 100_000_000; time.sleep(1); print('done')"
    finished = processes.python("-c", script)
    assert finished.gigabytes > 0.1 and finished.output.strip() == "done"
    with pytest.raises(OAHumanError, match="the reason"):
        processes.python("-c", "raise SystemExit('the reason')")
