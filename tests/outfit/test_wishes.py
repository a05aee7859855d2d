import pytest

from oahuman.errors import InputError
from oahuman.pipeline.options import CheckedOptions
from oahuman.pipeline.stage_files import read_outfit
from oahuman.records import Label


@pytest.mark.parametrize(
    "wear",
    [
        ["Skirt=maroon", "boots"],
        {"skirt": "#800000", "boots": None},
        {"skirt": (128, 0, 0), "boots": None},
    ],
)
def test_wear_is_read_in_each_form(wear):
    assert CheckedOptions(wear=wear).to_json()["wear"] == {"skirt": "#800000", "boots": None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wear": "nothing"}, "one can wear"),
        ({"wear": "skirt=reddish"}, "a colour is like"),
        ({"wear": {"skirt": (300, 0, 0)}}, "a colour is like"),
        ({"wear": ["skirt", "shorts"]}, "not both"),
        ({"wear": "skirt", "outfit": "a.json"}, "not both"),
    ],
)
def test_wrong_wear_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        CheckedOptions(**options)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "expected"),
        ({"garments": [{}]}, "expected"),
        ({"garments": []}, "must have one of"),
        ({"garments": [{"kind": "cape"}]}, "a kind is one of"),
        ({"garments": [{"kind": "shorts"}, {"kind": "trousers"}]}, "two garments"),
        ({"garments": [{"kind": "skirt", "end": 50}]}, "a number from 0"),
        ({"format_version": 2, "garments": []}, "later release"),
    ],
)
def test_a_wrong_outfit_is_refused(document, message):
    with pytest.raises(InputError, match=message):
        read_outfit(document)


def test_an_edited_kind_wins_over_the_end_that_it_had():
    report = {"outfit": {"garments": [{"kind": "shorts", "end": 0.08}]}}
    assert 40 < read_outfit(report).ends[Label.TROUSERS] < 55
