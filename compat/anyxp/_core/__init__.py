"""The data of an `Array`, and the one way by which every operation reaches a backend."""
