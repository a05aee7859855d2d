"""A folder's photos, two at a time."""

import threading
from pathlib import Path

import pytest
import torch
from product import doubles

from oahuman.batch.lanes import Lanes
from oahuman.batch.outputs import Destination
from oahuman.batch.runner import Batch
from oahuman.pipeline.options import CheckedOptions


@pytest.fixture(autouse=True)
def four_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(usual)


def run(folder, count, progress=lambda *_: None):
    photos = [Path(folder, f"{index}.png") for index in range(count)]
    for photo in photos:
        doubles.photo().save(photo)
    destination = Destination(folder / "out", "glb", 0, False, False, False)
    outcomes = Batch(photos, destination, CheckedOptions(), device="cpu").run(
        progress, lambda _: None
    )
    assert [(it.photo, it.status) for it in outcomes] == [(it, "done") for it in photos]


def test_two_photos_share_the_threads_and_finish_in_order(fake, tmp_path):
    both, threads, shares = threading.Barrier(2, timeout=60), set(), []

    def progress(photo, stage, done):
        shares.append(done)
        if stage == "body":
            both.wait()
            threads.add(torch.get_num_threads())

    run(tmp_path, 4, progress)
    assert threads == {2} and torch.get_num_threads() == 4
    assert 0.9 < max(shares) <= 1


@pytest.mark.parametrize(("photos", "threads"), [(1, 4), (2, 1)])
def test_one_photo_or_one_thread_stays_with_the_caller(fake, tmp_path, photos, threads):
    torch.set_num_threads(threads)
    seen = set()
    run(tmp_path, photos, lambda *_: seen.add((threading.get_ident(), torch.get_num_threads())))
    assert seen == {(threading.get_ident(), threads)}


def test_an_interrupt_ends_the_work_in_the_lanes():
    def endless():
        for _ in range(6000):
            lanes.check()
            threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt), Lanes() as lanes:
        lanes.widen()
        work = lanes.start(endless)
        raise KeyboardInterrupt
    assert isinstance(work.exception(), KeyboardInterrupt)
