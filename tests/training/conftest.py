import pytest
import torch
from dataset.dolls import doll_set
from safetensors.torch import save_file

from oahuman.body.network import BodyConfig, BodyNetwork
from oahuman.geometry.network import GeometryConfig, GeometryNetwork
from oahuman.geometry.prints import PrintsConfig, PrintsNetwork
from oahuman.networks.lpips_vgg import CARRIED_FILE, Perceptual
from oahuman.outfit.network import OutfitConfig, OutfitNetwork
from oahuman.perception.parsing_network import ParsingConfig, ParsingNetwork
from oahuman.texture.renderer import Renderer, RendererConfig


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """Dolls, and a perceptual loss with random weights."""
    folder = tmp_path_factory.mktemp("prepared")
    doll_set(folder)
    torch.manual_seed(0)
    weights = Perceptual().state_dict()
    weights |= {name: weight.abs() for name, weight in weights.items() if "weighings" in name}
    save_file(weights, folder / CARRIED_FILE)
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder of weights with each stage's network, small and untrained."""
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    BodyNetwork(BodyConfig(width=32, picture_layers=1, skeleton_layers=1)).save(folder)
    ParsingNetwork(ParsingConfig(32, 1, 1)).save(folder)
    OutfitNetwork(OutfitConfig((8, 32), 0)).save(folder)
    PrintsNetwork(PrintsConfig((16, 16))).save(folder)
    GeometryNetwork(GeometryConfig((8, 8, 8, 16, 32), (8, 16), (8, 16))).save(folder)
    Renderer(RendererConfig((8, 8, 16, 16), 8)).save(folder)
    return folder
