"""Making one call of a function, and noting all that a replay needs."""
