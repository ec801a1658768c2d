"""The `anyxp` command: machine report, offline check and runner of the official test suite."""
