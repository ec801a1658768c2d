"""Other tools ask every loaded module for names, as `pickle` does for an object that names no module."""

import sys

import pytest

import anyxp as xp


@pytest.mark.parametrize("name", ["no_such_name", "torch.ops", "_private", "__wrapped__", ""])
def test_a_name_that_a_module_lacks_is_an_attribute_error(name):
    xp.native.numpy.ones(1), xp.pad(xp.ones(1), 1)
    modules = [module for path, module in list(sys.modules.items()) if path.startswith("anyxp")]
    assert len(modules) > 100 and not [module for module in modules if hasattr(module, name)]
