"""A message hub that does not make each iteration wait for its device."""

from collections import OrderedDict
from typing import Any, Self

import torch
from mmengine.logging import HistoryBuffer, MessageHub
from torch import Tensor

MAX_PENDING = 1000


class DeferringMessageHub(MessageHub):
    """Upstream reads every loss as soon as it is logged. This reads them when someone asks for them."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._pending: dict[str, list[tuple[Tensor, int, bool]]] = {}

    @classmethod
    def as_current(cls, name: str) -> Self:
        """Return a new hub, which ``MessageHub.get_current_instance`` finds too."""
        hub = MessageHub._instance_dict[name] = cls(name)
        return hub

    def update_scalar(self, key: str, value: Any, count: int = 1, resumed: bool = True) -> None:
        if isinstance(value, Tensor) and value.numel() == 1:
            # A copy, since its owner may go on to change it.
            self._pending.setdefault(key, []).append((value.detach().reshape(()).clone(), count, resumed))
            if len(self._pending[key]) >= MAX_PENDING:
                self._read(key)
        else:
            self._read(key)
            super().update_scalar(key, value, count, resumed)

    def get_scalar(self, key: str) -> HistoryBuffer:
        self._read(key)
        return self._log_scalars[key] if key in self._log_scalars else super().get_scalar(key)

    @property
    def log_scalars(self) -> OrderedDict:
        self._read(*self._pending)
        return self._log_scalars

    def state_dict(self) -> dict:
        self._read(*self._pending)
        return super().state_dict()

    def _read(self, *keys: str) -> None:
        for key in keys:
            if entries := self._pending.pop(key, None):
                values, counts, resumed = zip(*entries, strict=True)
                for entry in zip(torch.stack(values).tolist(), counts, resumed, strict=True):
                    super().update_scalar(key, *entry)
