"""Perception: a photo → its people, and one person's visible mask and landmarks."""

from oahuman.perception.detection import Detection
from oahuman.perception.perceiver import Perceiver

__all__ = ["Detection", "Perceiver"]
