"""A network that is one file: half-precision weights, with its configuration in the header."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from oahuman.errors import InputError
from oahuman.files import write_atomically

SHIPPED = Path(__file__).parents[1] / "weights"
FORMAT_VERSION = 2


class Uninitialised(TorchFunctionMode):
    """Layers made within it draw no random weights, for a file's to replace.

    The meta device does the same, but takes a second to import sympy.
    """

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (nn.init.kaiming_uniform_, nn.init.uniform_, Tensor.normal_):
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs or {})


class Network(nn.Module):
    name: ClassVar[str]
    """The stem of its file."""
    former_name: ClassVar[str] = ""
    """The stem under which earlier releases saved it."""
    Config: ClassVar[type]
    """The dataclass that its constructor takes."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def save(self, folder: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "config": asdict(self.config)}
        weights = {
            name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
            for name, value in self.state_dict().items()
        }
        contents = save(weights, {"oahuman": json.dumps(header)})
        write_atomically(folder / f"{self.name}.safetensors", contents)

    @classmethod
    def load(cls, folder: Path = SHIPPED, device: torch.device | str = "cpu") -> Self:
        """Ready to run. A folder need hold only the stages that it replaces."""
        paths = [folder / f"{name}.safetensors" for name in (cls.name, cls.former_name) if name]
        path = next(filter(Path.exists, paths), SHIPPED / paths[0].name)
        try:
            with safe_open(path, "pt") as file:
                header = json.loads((file.metadata() or {})["oahuman"])
                version = header["format_version"]
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, json.JSONDecodeError) as error:
            raise InputError(f"{path} is damaged, or is not a file of oahuman weights") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{path} was made by a later release of oahuman; upgrade to use it")
        try:
            with Uninitialised():
                network = cls(cls.Config(**header["config"]))
            network.load_state_dict(weights)
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path} does not hold the weights of a {cls.name} network") from error
        return channels_last(network).to(device).eval()


def channels_last(module: nn.Module) -> Any:
    """The layout in which convolutions are fastest, on CPUs and GPUs alike."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    return module
