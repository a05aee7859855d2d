"""Shares a batch among the processes that `accelerate launch` or `torchrun` started."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from oahuman.pipeline.loading import best_device

Item = TypeVar("Item")


@dataclass(frozen=True)
class Team:
    index: int = 0
    size: int = 1
    device: str | None = None
    """This process's own GPU, where there are any."""

    @classmethod
    def join(cls) -> "Team":
        if int(os.environ.get("WORLD_SIZE", 1)) <= 1:
            return cls()
        from accelerate import PartialState

        # Only the summary is exchanged, so the CPU's backend serves; it may be long in coming.
        state = PartialState(cpu=True, timeout=timedelta(days=7))
        device = best_device(state.local_process_index)
        return cls(state.process_index, state.num_processes, device)

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.size]

    def gather(self, items: list[Item]) -> list[Item]:
        """Everybody's items. It waits for all, since a launcher ends the rest when one fails."""
        if self.size == 1:
            return items
        from accelerate import PartialState
        from accelerate.utils import gather_object

        gathered = gather_object(items)
        PartialState().destroy_process_group()
        return gathered
