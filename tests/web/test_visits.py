import numpy as np
import pytest

from oahuman.photo import read_photo
from oahuman.web import visits as module
from oahuman.web.visit import Picture, Visit
from oahuman.web.visits import Limits, Visits


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(module, "monotonic", lambda: now[0])
    return now


def open_page(visits, token):
    picture = Picture(token, read_photo(np.zeros((10, 10), np.uint8)))
    visits.add(visit := Visit(None, token, picture=picture))
    return visit


@pytest.mark.parametrize("limits", [Limits(visits=2), Limits(pixels=250), Limits(idle_seconds=25)])
def test_the_visit_idle_longest_is_forgotten(clock, limits):
    visits = Visits(limits)
    open_page(visits, "a")
    idle = open_page(visits, "b")
    clock[0] = 20
    visits.find("a", used=True)
    visits.find("b")
    clock[0] = 30
    open_page(visits, "c")
    assert [token for token in "abc" if visits.find(token)] == ["a", "c"] and len(visits) == 2
    assert idle.picture is None


def test_a_visit_outlives_a_break_and_a_reload_but_not_silence_or_its_page(clock):
    visits = Visits(Limits(closed_seconds=15, silent_seconds=600))
    for token in ("silent", "closed", "reloaded"):
        open_page(visits, token)

    def count_at(seconds):
        clock[0] = seconds
        visits.tidy()
        return len(visits)

    visits.set_closed("closed", True)
    visits.set_closed("reloaded", True)
    assert count_at(10) == 3
    visits.find("closed")  # a request that was on its way
    visits.set_closed("reloaded", False)
    visits.find("reloaded")
    assert [count_at(seconds) for seconds in (20, 599, 605)] == [2, 2, 1]
    assert visits.find("reloaded")


def test_only_the_latest_visits_keep_their_stages_results(clock):
    visits, pictures = Visits(Limits(caches=2)), []
    for clock[0], token in enumerate("abcd"):
        pictures.append(open_page(visits, token).picture)
        if token != "d":
            pictures[-1].cache.run("body", str, token)
    visits.tidy()
    assert [it.cache.is_empty for it in pictures] == [True, False, False, True] and len(visits) == 4
