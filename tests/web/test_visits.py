import numpy as np
import pytest

from oahuman.photo import read_photo
from oahuman.web import visit as module
from oahuman.web.visit import Limits, Visit, Visits


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(module, "monotonic", lambda: now[0])
    return now


def open_page(visits, page):
    visits.add(visit := Visit(page, read_photo(np.zeros((10, 10), np.uint8))))
    visits.show(page, visit.token)


@pytest.mark.parametrize("limits", [Limits(visits=2), Limits(pixels=250), Limits(idle_seconds=25)])
def test_the_visit_idle_longest_is_forgotten(clock, limits):
    visits = Visits(limits)
    open_page(visits, "a")
    open_page(visits, "b")
    clock[0] = 20
    visits.on("a")
    clock[0] = 30
    open_page(visits, "c")
    assert [page for page in "abc" if visits.on(page)] == ["a", "c"] and len(visits) == 2


def test_a_page_holds_one_photo_and_none_once_closed():
    visits = Visits(Limits())
    open_page(visits, "a")
    open_page(visits, "a")
    assert len(visits) == 1
    visits.close("a")
    assert len(visits) == 0 and visits.on("a") is None
