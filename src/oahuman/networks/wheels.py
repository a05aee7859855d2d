"""Model files that their makers publish inside a wheel, taken out of it without installing it."""

import hashlib
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from huggingface_hub import constants
from huggingface_hub.errors import OfflineModeIsEnabled

from oahuman.errors import OAHumanError
from oahuman.files import write_atomically
from oahuman.networks import hub

# -P keeps the current folder off the path, and a wheel alone means that no setup.py is run.
_PIP = (sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:")
_QUIETLY = ("--no-input", "--no-color", "--disable-pip-version-check", "--retries=1")
_BUILD = ("--platform=manylinux2014_x86_64", "--python-version=3.11")
"""Every machine asks for the same build, since none runs its code."""


@dataclass(frozen=True)
class Wheel:
    requirement: str
    """As pip takes it: `name==version`."""
    folder: str
    """The folder in the wheel that the files' names start from."""
    sha256: Mapping[str, str]
    """Each file's checksum, by its name."""

    def read(self, file: str) -> bytes:
        """A file's contents. All are downloaded on first use, and kept beside the hub's models."""
        path = self._cached(file)
        if path.is_file() and self._matches(file, contents := path.read_bytes()):
            return contents
        with hub.downloading(f"the models in {self.requirement}"):
            self._download()
        return path.read_bytes()

    def _cached(self, file: str) -> Path:
        return Path(constants.HF_ASSETS_CACHE, "oahuman", self.sha256[file])

    def _matches(self, file: str, contents: bytes) -> bool:
        return hashlib.sha256(contents).hexdigest() == self.sha256[file]

    def _download(self) -> None:
        """pip does it, so that the user's own index, proxy and certificates apply."""
        if constants.HF_HUB_OFFLINE:
            raise OfflineModeIsEnabled
        with TemporaryDirectory() as folder:
            command = [*_PIP, *_QUIETLY, *_BUILD, "--dest", folder, self.requirement]
            pip = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if pip.returncode:
                raise OAHumanError(_pips_reason(pip.stderr))
            with ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                files = {file: wheel.read(f"{self.folder}/{file}") for file in self.sha256}
        for file, contents in files.items():
            if not self._matches(file, contents):
                raise OAHumanError(f"{file} has the wrong checksum")
            write_atomically(self._cached(file), contents)


def _pips_reason(stderr: str) -> str:
    """pip's last line blames the package even where it reached no index, so we add that cause."""
    last = stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ").rstrip(".")
    return f"pip says: {last}; check the connection, and pip's index and proxy"
