"""The engines that prepare one record, and what they all share."""

from __future__ import annotations

from collections.abc import Hashable

from ..._backends.engines import Engine
from ..._backends.records import FusionGroup
from ..._core.context import Context
from ..._rules.declaring import Kernel


class Engines(dict[Context, Engine]):
    """That of each device, made at its first use."""

    def __init__(self, may_batch: bool = False) -> None:
        self.may_batch = may_batch
        """Whether the caller checks what the record's batches assume."""
        self._fused: dict[Hashable, Kernel] = {}

    def __missing__(self, ctx: Context) -> Engine:
        return self.setdefault(ctx, ctx.backend.engine())

    def fuse(self, group: FusionGroup) -> Kernel:
        """Return the function for a group. The iterations of a loop share one, which is compiled once."""
        ctx = group.nodes[0].ctx
        key = ctx, group.cache_key()
        return self._fused.get(key) or self._fused.setdefault(key, self[ctx].fuse(group))
