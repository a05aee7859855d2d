"""Layers, and the saving, loading and fetching of weights."""

from oahuman.networks.network import SHIPPED, Network

__all__ = ["SHIPPED", "Network"]
