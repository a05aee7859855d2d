import numpy as np
import pytest
from fusion.captures import captured
from texture.portraits import HAND_ON_CHEST, PRINT, portrait, within

from oahuman.errors import InputError
from oahuman.fusion.album import Album
from oahuman.fusion.appearance import Appearance
from oahuman.records import Label

FRONT, BACK = portrait(), portrait(180, HAND_ON_CHEST)


def album_of(first):
    return Album(first, Appearance.load())


def dyed(photo, label, colour):
    return captured(photo.painted(photo.fitted.garments == label, colour))


@pytest.mark.parametrize("light", [(1, 1, 1), (0.55, 0.5, 0.42), (1.05, 1.15, 1.3)])
def test_the_back_is_brought_to_the_light_of_the_front(light):
    album = album_of(captured(FRONT))
    album.add("back.jpg", [captured(BACK, light)])
    mask = BACK.fitted.labels > 0
    assert np.abs(album.captures[1].pixels[mask] - BACK.pixels[mask].astype(int)).mean() < 6


def test_a_large_print_on_the_back_is_no_other_shirt():
    album = album_of(captured(FRONT))
    album.add(
        "back.jpg", [captured(BACK.painted(within(BACK.canonical, 1.1, 1.4, (0, 0.1)), PRINT))]
    )
    assert album.captures[1].grade.gain == pytest.approx([1, 1, 1], abs=0.05)


def test_haze_is_taken_off():
    album = album_of(captured(FRONT))
    album.add("back.jpg", [captured(BACK.painted(np.True_, 12 + 0.7 * BACK.pixels))])
    mask = BACK.fitted.labels > 0
    assert album.captures[1].grade.lift < 0
    assert np.abs(album.captures[1].pixels[mask] - BACK.pixels[mask].astype(int)).mean() < 4


def test_stripes_that_a_photo_blurs_are_the_same_shirt():
    def striped(photo, light, dark):
        bands = photo.canonical[..., 1:2] % 0.12 < 0.06
        shirt = np.where(bands, light, dark)
        return captured(photo.painted(photo.fitted.garments == Label.TOP, shirt))

    album = album_of(striped(FRONT, (220, 40, 40), (40, 40, 220)))
    album.add("far.jpg", [striped(BACK, (130, 40, 130), (130, 40, 130))])
    assert album.captures[1].grade.gain == pytest.approx([1, 1, 1], abs=0.1)


@pytest.mark.parametrize(
    ("label", "colour", "zone"),
    [(Label.TOP, (150, 60, 50), "above the waist"), (Label.TROUSERS, (45, 45, 45), "below the")],
)
def test_one_other_garment_is_refused_by_name(label, colour, zone):
    album = album_of(captured(FRONT))
    with pytest.raises(InputError, match=rf"^back\.jpg is refused: .*{zone}"):
        album.add("back.jpg", [dyed(BACK, label, colour)])
    assert len(album.captures) == 1


def test_of_several_people_the_one_who_matches_is_taken_and_the_rest_are_not_looked_at():
    album, right = album_of(captured(FRONT)), captured(BACK)
    people = iter([dyed(BACK, Label.TOP, (200, 40, 40)), right, "somebody else"])
    album.add("crowd.jpg", people)
    assert album.captures[1].crop is right.crop and list(people) == ["somebody else"]


def test_what_cannot_be_compared_is_refused():
    legs = BACK.showing(BACK.canonical[..., 1] < 0.7)
    album = album_of(captured(FRONT.showing(within(FRONT.canonical, 1.1, 2))))
    with pytest.raises(InputError, match="no part of them that an earlier photo shows"):
        album.add("legs.jpg", [captured(legs)])
    with pytest.raises(InputError, match="no person"):
        album.add("wall.jpg", [])
    with pytest.raises(InputError, match="only one is in colour"):
        album.add("grey.jpg", [captured(BACK.painted(np.True_, BACK.pixels[..., 1:2]))])
    album.add("back.jpg", [captured(BACK)])
    album.add("legs.jpg", [captured(legs)])
    assert len(album.captures) == 3
