"""The error that ends a command with status 2."""


class CannotRun(Exception):
    """The command could not run. The message names the cause and the remedy."""
