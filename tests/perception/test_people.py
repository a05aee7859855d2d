import numpy as np
import pytest

from oahuman.errors import NoPersonError
from oahuman.perception import Detection, people


def person(score, *box):
    return Detection("person", score, np.array(box, float))


def test_doubles_go_and_overlapping_people_stay():
    one, behind = person(1, 100, 50, 200, 350), person(0.99, 120, 50, 220, 350)
    rest = [
        person(0.99, 101, 50, 200, 352),
        person(0.9, 100, 50, 200, 200),
        person(0.5, 0, 0, 50, 90),
    ]
    dog = Detection("dog", 1, np.array([300.0, 200, 400, 300]))
    assert people.distinct_people([dog, one, behind, *rest]) == [one, behind]


def test_large_and_central_people_come_first():
    small, edge, middle = (
        person(1, 300, 200, 340, 280),
        person(1, 0, 90, 110, 390),
        person(1, 270, 90, 370, 390),
    )
    assert people.by_prominence([small, edge, middle], 640, 480) == [middle, edge, small]


def test_a_torso_that_juts_into_the_frame_is_not_the_subject():
    torso, subject = person(1, 510, 0, 640, 480), person(1, 290, 110, 410, 300)
    assert people.by_prominence([torso, subject], 640, 480) == [subject, torso]


def test_a_smaller_double_under_a_point_may_be_somebody_behind():
    front, rear = person(1, 100, 50, 200, 350), person(0.4, 130, 55, 200, 220)
    both = person(0.7, 100, 50, 300, 350)
    assert people.behind([front], [front, both, rear], np.array([180.0, 100])) == [rear]


@pytest.mark.parametrize("index", [-1, 1])
def test_a_number_that_nobody_has(index):
    with pytest.raises(NoPersonError, match="shows 1"):
        people.numbered([person(1, 0, 0, 50, 90)], index)


def test_a_loose_box_tightens_to_its_person():
    chosen = people.in_box([person(1, 100, 50, 200, 350)], np.array([50.0, 0, 250, 400]))
    assert chosen.box.tolist() == [100, 50, 200, 350]
