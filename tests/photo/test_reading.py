import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from oahuman.errors import InputError
from oahuman.photo import SUFFIXES, read_photo

Y, X = np.mgrid[:48, :64]
COLOURS = np.dstack([4 * X, 5 * Y, 2 * (X + Y)]).astype(np.uint8)
PICTURE = Image.fromarray(COLOURS)


def difference(photo, expected=COLOURS):
    assert photo.pixels.dtype == np.uint8 and photo.pixels.shape[2] == 3
    return np.abs(photo.pixels.astype(int) - expected).mean()


def saved(image, path, **options):
    image.save(path, **options)
    return path


def exif_with(**tags):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: tags[name] for name in tags})
    return exif


@pytest.mark.parametrize("name", ["a.JPG", "фото 1.png", "a.webp", "a.avif", "a.tiff", "a.bmp"])
def test_every_format_gives_the_same_picture(tmp_path, name):
    photo = read_photo(saved(PICTURE, tmp_path / name))
    assert difference(photo) < 3
    assert photo.alpha is None and not photo.focal_known


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_come_upright(tmp_path, suffix, orientation):
    across = COLOURS if orientation < 5 else COLOURS.swapaxes(0, 1)
    stored = np.flip(across, [(), (1,), (0, 1), (0,)][(orientation - 1) % 4])
    if orientation in (6, 8):
        stored = np.rot90(COLOURS, 1 if orientation == 6 else -1)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(Image.fromarray(stored), tmp_path / f"a{suffix}", exif=exif)
    assert difference(read_photo(path)) < 3
    with Image.open(path) as image:
        assert difference(read_photo(image)) < 3


@pytest.mark.parametrize("mode", ["CMYK", "P", "RGBA", "LAB"])
def test_colour_modes(tmp_path, mode):
    image = PICTURE.convert(mode, palette=Image.Palette.ADAPTIVE)
    photo = read_photo(saved(image, tmp_path / "a.tiff"))
    assert difference(photo) < 5 and photo.alpha is None


@pytest.mark.parametrize(
    ("dtype", "white", "suffix"),
    [("u1", 255, ".png"), ("u2", 65535, ".png"), (">u2", 65535, ".tiff"), ("f4", 1, ".tiff")],
)
def test_grey_of_any_depth_keeps_its_tones(tmp_path, dtype, white, suffix):
    grey = Image.fromarray((COLOURS[..., 0] * (white / 255)).astype(dtype))
    assert difference(read_photo(saved(grey, tmp_path / f"a{suffix}")), COLOURS[..., :1]) < 1


@pytest.mark.parametrize(("white", "highlight"), [(1, 1.02), (1, 40), (1, np.inf), (255, 256)])
def test_a_highlight_does_not_darken_a_float_picture(tmp_path, white, highlight):
    grey = (COLOURS[..., 0] * (white / 255)).astype("f4")
    grey[0, 0] = highlight
    photo = read_photo(saved(Image.fromarray(grey), tmp_path / "a.tiff"))
    assert difference(photo, COLOURS[..., :1]) < 1


def test_a_profile_is_applied_and_a_broken_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.fromarray(COLOURS[..., ::-1])
    assert difference(read_photo(saved(stored, tmp_path / "a.png", icc_profile=swapped))) < 1
    assert difference(read_photo(saved(PICTURE, tmp_path / "b.png", icc_profile=b"junk"))) == 0


def test_a_cut_out_keeps_its_alpha_and_lies_on_a_light_backdrop():
    inside = X < 30
    photo = read_photo(np.dstack([COLOURS * inside[..., None], 255 * inside]).astype(np.uint8))
    assert np.array_equal(photo.alpha > 0, inside)
    assert np.array_equal(photo.pixels[inside], COLOURS[inside])
    assert photo.pixels[~inside].min() > 128


@pytest.mark.parametrize("array", [COLOURS / 255, COLOURS.astype("u2") * 257, COLOURS.astype(int)])
def test_arrays_of_other_types(array):
    assert difference(read_photo(array)) == 0


@pytest.mark.parametrize(
    "source",
    [COLOURS.transpose(2, 0, 1), COLOURS * 1.0, COLOURS[:0], np.full((4, 4), np.nan), b"bytes"],
)
def test_unusable_values_are_refused(source):
    with pytest.raises(InputError):
        read_photo(source)


def test_focal_length_from_the_user_then_exif(tmp_path):
    path = saved(PICTURE, tmp_path / "a.jpg", exif=exif_with(FocalLengthIn35mmFilm=26))
    assert read_photo(path).focal_known
    assert read_photo(path).intrinsics[0, 0] == pytest.approx(26 * 80 / 43.267, rel=1e-3)
    assert read_photo(path, 52).intrinsics[0, 0] == pytest.approx(52 * 80 / 43.267, rel=1e-3)
    with pytest.raises(InputError, match="focal length"):
        read_photo(path, 0)


def with_sensor(path, width, height, focal=50.0, pixels_per_mm=200.0, stated=0):
    exif = exif_with(
        FocalLengthIn35mmFilm=stated,
        FocalLength=focal,
        FocalPlaneXResolution=pixels_per_mm,
        FocalPlaneResolutionUnit=4,
        ExifImageWidth=width,
        ExifImageHeight=height,
    )
    return read_photo(saved(PICTURE, path / "a.jpg", exif=exif))


def test_focal_length_from_the_sensor(tmp_path):
    assert with_sensor(tmp_path, 7200, 5400).intrinsics[0, 0] == pytest.approx(50 / 36 * 64)
    compact = with_sensor(tmp_path, 3000, 4000, focal=5.0, pixels_per_mm=640.0)
    assert compact.intrinsics[0, 0] == pytest.approx(5 / 6.25 * 64)


@pytest.mark.parametrize("width", [64, 1280, 2048, 4000])
def test_a_photo_whose_exif_was_resized_has_no_known_lens(tmp_path, width):
    assert not with_sensor(tmp_path, width, width * 3 // 4).focal_known


@pytest.mark.parametrize("stated", [0, 26])
def test_a_cropped_photo_has_no_known_lens(tmp_path, stated):
    assert with_sensor(tmp_path, 7200, 5400, stated=stated).focal_known
    assert not with_sensor(tmp_path, 7200, 4800, stated=stated).focal_known


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_truncated_files_give_one_line(tmp_path, kind):
    content = io.BytesIO()
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(content, kind)
    (tmp_path / "cut").write_bytes(content.getvalue()[: content.tell() // 2])
    with pytest.raises(InputError, match=r"cut is (truncated|not an intact) .*$"):
        read_photo(tmp_path / "cut")


def test_what_is_no_image_is_named(tmp_path):
    (tmp_path / "text.jpg").write_text("hello")
    for name, reason in [("none.jpg", "not exist"), ("text.jpg", "not an intact"), ("", "folder")]:
        with pytest.raises(InputError, match=reason):
            read_photo(tmp_path / name)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_huge_photo_is_refused_by_its_header(tmp_path, side):
    content = bytearray(saved(PICTURE, tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="limit of 128 megapixels"):
        read_photo(tmp_path / "a.png")


def test_sample_files(data):
    files = [path for path in (data / "formats").glob("*/*") if path.suffix in SUFFIXES]
    photos = {path.name: read_photo(path) for path in files}
    assert all(photo.pixels.std() > 5 for photo in photos.values())
    assert photos["arrow.heic"].original_size == (3024, 4032) and photos["arrow.heic"].focal_known
    for turn in range(9):
        assert difference(photos[f"Portrait_{turn}.jpg"], photos["Portrait_1.jpg"].pixels) < 5
