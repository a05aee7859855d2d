import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from trimesh.creation import icosphere

from oahuman import fof
from oahuman.mesh import rasterize, threads


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "_threads", 3)


def count_to(count):
    return [item for band in threads.in_bands(range, count) for item in band]


@pytest.mark.parametrize("count", [0, 1, 2, 10])
def test_bands_cover_the_range_in_order(count):
    assert count_to(count) == list(range(count))


def test_small_jobs_and_a_limit_of_one_stay_on_the_calling_thread():
    def owner(start, stop):
        return threading.get_ident()

    assert len(set(threads.in_bands(owner, 100))) > 1
    assert threads.in_bands(owner, 100, grain=60) == [threading.get_ident()]
    threads.limit(1)
    assert threads.in_bands(owner, 100) == [threading.get_ident()]


def test_an_error_in_any_band_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.in_bands(lambda start, stop: 1 / (stop - 9), 9)


def test_several_callers_at_once():
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(count_to, range(40))) == [list(range(n)) for n in range(40)]


def test_a_forked_child_gets_threads_of_its_own():
    count_to(9)
    child = multiprocessing.get_context("fork").Process(target=count_to, args=(9,), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_results_do_not_depend_on_the_number_of_threads():
    ball = icosphere(3, 0.9)

    def results():
        fragments = rasterize(256 * (ball.vertices + 1), ball.faces, 512, 512)
        field = fof.encode(ball.vertices, ball.faces, 200, 8)
        spans = fof.intervals(ball.vertices, ball.faces, 200)
        return fragments.interpolate(ball.vertices, ball.faces), field, spans, *fof.decode(field)

    threaded = results()
    threads.limit(1)
    for several, one in zip(threaded, results(), strict=True):
        np.testing.assert_array_equal(several, one)
