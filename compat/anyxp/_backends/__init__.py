"""Each library's devices and functions, native in and native out. Both doors are built on them."""
