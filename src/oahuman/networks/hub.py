"""Third-party models, fetched by name on first use and read from the disk ever after."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from oahuman.errors import OAHumanError

MODEL_FILES = ("config.json", "model.safetensors")


def fetch(name: str, files: tuple[str, ...] = MODEL_FILES) -> Path:
    """The folder that holds a hub model's files. Once they are cached, no request is made."""
    paths = [_cached(name, file) or _download(name, file) for file in files]
    return Path(paths[0]).parents[files[0].count("/")]


def _cached(name: str, file: str) -> str | None:
    path = try_to_load_from_cache(name, file)
    return path if isinstance(path, str) else None


def _download(name: str, file: str) -> str:
    try:
        return hf_hub_download(name, file)
    except LocalEntryNotFoundError as error:
        raise OAHumanError(
            f"cannot download {name}: the first run needs a connection to huggingface.co"
        ) from error
    except (HfHubHTTPError, OSError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise OAHumanError(f"cannot download {name}: {reason}") from error
