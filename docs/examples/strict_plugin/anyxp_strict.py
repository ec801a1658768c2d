"""array-api-strict as an anyxp backend, whose device is "strict"."""

import anyxp


class StrictBackend(anyxp.Backend):
    name = "strict"
    library = "array_api_strict"
    priority = 0  # below NumPy and Torch, so "cpu" does not pick it
    remedy = "pip install array-api-strict"

    def is_array_type(self, cls):
        return cls is type(self.load().asarray(0))

    def native_device(self, device):
        return self.load().Device("CPU_DEVICE")

    def operations(self):
        return StrictOps(self.load())


class StrictOps(anyxp.Ops):
    """Only what departs from anyxp's needs. Every other function is the library's own."""

    def isin(self, x1, x2, /, *, invert=False):
        found = self.namespace.isin(x1, x2)  # the library ignores `invert`
        return ~found if invert else found
