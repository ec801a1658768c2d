"""What every form of a report says in the same words."""

from __future__ import annotations

from typing import Any

OUTCOMES = ("passed", "failed", "skipped")

Report = dict[str, Any]


def method(report: Report) -> str:
    """Return one sentence on how the run was made."""
    return (
        f"array-api-tests at {report['suite_commit'] or 'an unknown commit'}, standard {report['standard']}, "
        f"{report['examples']} {'derandomized' if report['derandomized'] else 'random'} examples per test, "
        f"default dtype {report['default_dtype']}."
    )


def versions(column: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in column["versions"].items())
