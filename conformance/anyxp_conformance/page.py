"""The report as one self-contained HTML page: functions by columns."""

from __future__ import annotations

from collections import defaultdict
from html import escape
from typing import Any

from .report_terms import OUTCOMES, Report, method, title, versions

_STYLE = """
:root { color-scheme: light dark; --bad: #d1242f; --good: #1a7f37; --line: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; width: 100%; table-layout: fixed; margin-bottom: 2rem; }
th, td { border-bottom: 1px solid var(--line); padding: .3rem .6rem; text-align: left; vertical-align: top;
         overflow-wrap: anywhere; }
thead th { position: sticky; top: 0; background: Canvas; }
thead th:first-child { width: 13rem; }
tbody th { font: 13px/1.7 ui-monospace, monospace; }
.passed { color: var(--good); }
.failed { background: #d1242f14; }
.failed > b, .error { color: var(--bad); }
summary { cursor: pointer; font-size: 13px; }
pre { font-size: 12px; white-space: pre-wrap; max-height: 30rem; overflow: auto; margin: .3rem 0; }
small { color: GrayText; }
"""


def _cell(tests: list[dict[str, str]]) -> str:
    failed = [test for test in tests if test["outcome"] == "failed"]
    if not failed:
        passed = sum(test["outcome"] == "passed" for test in tests)
        skipped = f" <small>{len(tests) - passed} skipped</small>" if passed < len(tests) else ""
        return (
            f'<td class="passed">{passed} passed{skipped}</td>'
            if tests
            else "<td><small>not run</small></td>"
        )
    details = "".join(
        f"<details><summary>{escape(title(test['id'].partition('::')[2] or test['id']))}</summary>"
        f"<pre>{escape(test['message'])}</pre></details>"
        for test in failed
    )
    return f'<td class="failed"><b>{len(failed)} of {len(tests)} failed</b>{details}</td>'


def _summary(column: dict[str, Any]) -> str:
    counts = ", ".join(f"{column[outcome]} {outcome}" for outcome in OUTCOMES)
    error = f'<pre class="error">{escape(column["error"])}</pre>' if column["error"] else ""
    state = "failed" if column["failed"] or column["error"] else "passed"
    return f'<td class="{state}"><b>{counts}</b><br><small>{escape(versions(column))}</small>{error}</td>'


def as_html(report: Report) -> str:
    """Return the page. Functions with a failure come first."""
    columns = report["columns"]
    rows: dict[str, list[list[dict[str, str]]]] = defaultdict(lambda: [[] for _ in columns])
    for i, column in enumerate(columns):
        for test in column["tests"]:
            rows[test["function"]][i].append(test)
    failing = {
        name for name, cells in rows.items() if any(t["outcome"] == "failed" for c in cells for t in c)
    }
    body = "\n".join(
        f"<tr><th>{escape(name)}</th>{''.join(map(_cell, rows[name]))}</tr>"
        for name in sorted(rows, key=lambda name: (name not in failing, name.strip("_")))
    )
    labels = "".join(f"<th>{escape(column['label'])}</th>" for column in columns)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Array API conformance</title>
<style>{_STYLE}</style>
<h1>Array API conformance</h1>
<p>{escape(method(report))} Run by anyxp {escape(report["anyxp"])} at {escape(report["created"])}.</p>
<table>
<thead><tr><th>Function</th>{labels}</tr></thead>
<tbody>
<tr><th>all tests</th>{"".join(map(_summary, columns))}</tr>
{body}
</tbody>
</table>
</html>
"""
