"""The forward rule that follows from a backward one, which is linear in its cotangent."""

from __future__ import annotations

from collections.abc import Callable

from ... import _standard as xp
from ..._core.array import Array
from .cotangents import Cotangents
from .gradients import Taped
from .rules.table import Part, conjugate


class _Transposing(Taped):
    def called(self, given: list[Array], kwargs: dict[str, Array]) -> list[Array]:
        self.tape.is_hidden = True
        return super().called(given, kwargs)  # type: ignore[no-any-return]


def transposed(
    pull: Callable[[list[Array]], list[Part]], results: list[Array], tangents: list[Array]
) -> list[Array]:
    """Return the tangents of some results. `pull` takes their cotangents to one for each of the tangents."""

    def dense(cotangents: list[Array]) -> list[Array]:
        found = Cotangents()
        for i, (part, t) in enumerate(zip(pull(cotangents), tangents, strict=True)):
            found.add(i, t.shape, part, False)
        return [found[i][0] if i in found else xp.zeros_like(t) for i, t in enumerate(tangents)]  # type: ignore[misc]

    zeros = [xp.zeros(y.shape, y.dtype, device=y.device) for y in results]
    run = _Transposing("jvp", dense, (zeros,), {}, 0, False)
    seeds = [(node, t) for (_, node), t in zip(run.outputs, tangents, strict=True)]
    return [*map(conjugate, run.pulled_back(seeds, once=True))]
