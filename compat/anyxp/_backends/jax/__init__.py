"""JAX, as a plug-in. Importing this module does not import JAX."""

from __future__ import annotations

from typing import Any

from anyxp_devices import Backend, Device, DeviceError


class JaxBackend(Backend):
    name = library = "jax"
    kinds = ("cpu", "cuda")
    automatic = False
    remedy = 'pip install "anyxp[jax]"'
    oldest = "0.8"

    def count(self, kind: str) -> int:
        found = self.load().local_devices(backend=kind)
        return 1 if kind == "cpu" else len(found)

    def is_array_type(self, cls: type) -> bool:
        jax = self.load()
        return issubclass(cls, (jax.Array, jax.core.Tracer))

    def device_of(self, array: Any) -> Device:
        jax = self.load()
        if isinstance(array, jax.core.Tracer):  # it runs where JAX puts what has no device
            place = jax.config.jax_default_device
            return self._convert(
                place if isinstance(place, jax.Device) else jax.local_devices(backend=place)[0]
            )
        return self._convert(min(array.devices(), key=lambda place: place.id))

    def native_device(self, device: Device) -> Any:
        return self.load().local_devices(backend=device.kind)[device.index or 0]

    def from_native_device(self, obj: object) -> Device | None:
        return self._convert(obj) if isinstance(obj, self.load().Device) else None

    def operations(self) -> Any:
        from .ops import JaxOps

        return JaxOps()

    def memory(self, device: Device) -> tuple[int, int]:
        if device.kind == "cpu":
            return super().memory(device)
        statistics = device.native.memory_stats()
        return statistics["bytes_limit"] - statistics["bytes_in_use"], statistics["bytes_limit"]

    def synchronize(self, device: Device) -> None:
        jax = self.load()
        jax.block_until_ready(jax.live_arrays(device.kind))

    def _convert(self, native: Any) -> Device:
        if native.platform == "cpu":
            return Device(self.name, "cpu")
        if not self.find("cuda")[0]:
            raise DeviceError(f'JAX\'s "{native.platform}" device is not supported. Use cpu or cuda.')
        return Device(self.name, "cuda", self.load().local_devices(backend="cuda").index(native))
