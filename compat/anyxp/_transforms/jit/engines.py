"""The engines that prepare one record, and what they all share."""

from __future__ import annotations

from collections.abc import Hashable

from ..._backends.engines import Engine
from ..._backends.records import FusionGroup
from ..._core.context import Context
from ..._rules.declaring import Kernel


class Engines(dict[Context, Engine]):
    """That of each device, made at its first use."""

    def __init__(self, chosen: dict[Context, Engine] | None = None) -> None:
        super().__init__(chosen or {})
        self._fused: dict[Hashable, Kernel] = {}

    def __missing__(self, ctx: Context) -> Engine:
        return self.setdefault(ctx, ctx.backend.engine())

    @property
    def whole(self) -> Engine | None:
        """The engine that takes the whole record, if one does."""
        return next((engine for engine in self.values() if engine.takes_whole_records), None)

    def fuse(self, group: FusionGroup) -> Kernel:
        """Return the function for a group. The iterations of a loop share one, which is compiled once."""
        ctx = group.nodes[0].ctx
        if self[ctx].takes_whole_records:  # which has its own way to share
            return self[ctx].fuse(group)
        key = ctx, group.cache_key()
        return self._fused.get(key) or self._fused.setdefault(key, self[ctx].fuse(group))
