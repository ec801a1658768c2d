"""What every form of a report says in the same words."""

from __future__ import annotations

import re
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


def title(test_id: str) -> str:
    """Return a test's id with the characters that pytest has escaped in it, such as π."""
    return re.sub(r"\\u([0-9a-f]{4})", lambda found: chr(int(found[1], 16)), test_id)
