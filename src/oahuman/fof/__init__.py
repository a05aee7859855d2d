"""The Fourier occupancy field: a solid as a picture with a cosine series along each ray."""

from oahuman.fof.decoding import decode
from oahuman.fof.encoding import encode
from oahuman.fof.series import basis
from oahuman.fof.spans import intervals

__all__ = ["basis", "decode", "encode", "intervals"]
