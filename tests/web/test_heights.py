import pytest

from oahuman.errors import InputError
from oahuman.web.heights import metres


@pytest.mark.parametrize(
    ("height", "texts"),
    [
        (None, ["", "  "]),
        (1.62, ["1.62", "1,62", "1.62 m", " 1.62M ", "162", "162 cm", "1m62", "1 m 62 cm"]),
        (1.6256, ["5'4\"", "5'4", "5’ 4”", "5′4″", "5'4''", "5 ft 4 in", "5 foot 4", "64 in"]),
        (1.8288, ["6'", "6 feet", "6'0\""]),
    ],
)
def test_heights_are_read_as_people_type_them(height, texts):
    assert [metres(text) for text in texts] == [height] * len(texts)


@pytest.mark.parametrize("text", ["tall", "5.4", "64", "175 m", "1.7 cm", "5'14", "-1.7", "nan"])
def test_a_doubtful_height_is_refused(text):
    with pytest.raises(InputError, match=r"from 1 to 2\.5 m"):
        metres(text)
