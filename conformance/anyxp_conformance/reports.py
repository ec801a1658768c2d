"""The report of a conformance run: plain data, and its forms as text, Markdown and JSON."""

from __future__ import annotations

import json
import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyxp as xp

from .page import as_html
from .report_terms import OUTCOMES, Report, method, title, versions
from .runner import Column

FORMAT_VERSION = 1
_NAMED_BY_PARAMETER = (
    "test_binary_with_scalars",
    "test_irrational",
    "test_scalar_casting",
    "test_shift_func",
)
_OWNERS = (xp, xp.linalg, xp.fft, xp.Array)


def _classify(test_id: str) -> tuple[str, str]:
    """Return the chapter of a test and the function that it is about."""
    path, _, rest = test_id.partition("::")
    chapter = Path(path).stem.removeprefix("test_")
    name, _, parameters = rest.partition("[")
    group, _, test = name.rpartition("::")
    words = re.findall(r"\w+", parameters)
    if words and chapter in ("has_names", "signatures"):
        return chapter, words[-1]
    if words and (chapter == "special_cases" or test.startswith(_NAMED_BY_PARAMETER)):
        return chapter, words[0]
    # A test's name, or its class's, is that of a function and then says what about it is tested.
    titles = (test.removeprefix("test_"), re.sub("(?<!^)(?=[A-Z])", "_", group.removeprefix("Test")).lower())
    for text in titles:
        parts = text.removeprefix("linalg_").removeprefix("dunder_").split("_")
        for stem in ["_".join(parts[:count]) for count in range(len(parts), 0, -1)]:
            for function in (stem, f"__{stem}__"):
                if any(hasattr(owner, function) for owner in _OWNERS):
                    return chapter, function
    return chapter, titles[0] or chapter


def build(columns: list[Column], commit: str | None, examples: int, random: bool, dtype: str) -> Report:
    """Return the report as the data that its JSON form holds."""
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "anyxp": xp.__version__,
        "standard": xp.__array_api_version__,
        "suite_commit": commit,
        "examples": examples,
        "derandomized": not random,
        "default_dtype": dtype,
        "columns": [
            {
                "label": column.label,
                "module": column.module,
                "device": column.device,
                "versions": column.versions,
                "error": column.error,
                **{outcome: column.count(outcome) for outcome in OUTCOMES},
                "tests": [
                    dict(zip(("chapter", "function"), _classify(name), strict=True))
                    | {"id": name, "outcome": outcome, "message": message}
                    for name, (outcome, message) in column.tests.items()
                ],
            }
            for column in columns
        ],
    }


def failures(column: dict[str, Any]) -> list[dict[str, str]]:
    return [test for test in column["tests"] if test["outcome"] == "failed"]


def _chapter_rows(report: Report) -> list[list[str]]:
    counts = [Counter((t["chapter"], t["outcome"]) for t in column["tests"]) for column in report["columns"]]
    chapters = sorted({chapter for count in counts for chapter, _ in count})
    rows = [[name, *(" / ".join(str(c[name, o]) for o in OUTCOMES) for c in counts)] for name in chapters]
    return [*rows, ["total", *(" / ".join(str(column[o]) for o in OUTCOMES) for column in report["columns"])]]


def as_text(report: Report) -> str:
    rows = [["passed / failed / skipped", *(c["label"] for c in report["columns"])], *_chapter_rows(report)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = [
        "   ".join(
            [row[0].ljust(widths[0]), *(cell.rjust(n) for cell, n in zip(row[1:], widths[1:], strict=True))]
        )
        for row in rows
    ]
    lines.append("")
    for column in report["columns"]:
        lines += [f"FAILED {column['label']} {title(test['id'])}" for test in failures(column)]
    lines.append(method(report))
    for column in report["columns"]:
        lines.append(f"{column['label']}: " + ", ".join(f"{column[o]} {o}" for o in OUTCOMES))
        lines += [f"ERROR {column['label']}: {column['error']}"] if column["error"] else []
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n".join(lines))  # no terminal codes


def _literal(text: str) -> str:
    """Make one line of Markdown show the text as it is."""
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return re.sub(r"[][\\`*_|~!#$<>&]", lambda m: entities.get(m[0], "\\" + m[0]), " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def as_markdown(report: Report) -> str:
    header = ["Passed / failed / skipped", *(column["label"] for column in report["columns"])]
    table = ["| " + " | ".join(map(_literal, row)) + " |" for row in (header, *_chapter_rows(report))]
    table.insert(1, "| --- |" + " ---: |" * len(report["columns"]))
    blocks = ["# Array API conformance", _literal(method(report)), "\n".join(table)]
    for column in report["columns"]:
        blocks += [f"## {_literal(column['label'])}", _literal(versions(column))]
        blocks += ["The run is incomplete:", _fenced(column["error"])] if column["error"] else []
        for test in failures(column):
            blocks += [f"### {_literal(title(test['id']))}", _fenced(test["message"])]
    return "\n\n".join(blocks) + "\n"


def write(report: Report, form: str, path: Path) -> None:
    """Write the report as "json", "markdown" or "html"."""
    text = (
        json.dumps(report, indent=1)
        if form == "json"
        else as_html(report)
        if form == "html"
        else as_markdown(report)
    )
    path.write_text(text, encoding="utf-8", errors="backslashreplace")
