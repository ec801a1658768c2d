"""The parts of the report, and their text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Section:
    """The outcome of one part."""

    title: str
    summary: str
    details: str = ""
    """In Markdown."""
    has_failed: bool = False
    left_out: list[str] = field(default_factory=list)
    """What did not run, and why."""


def verbatim(text: str) -> str:
    """Return a block of Markdown that shows a text as it is."""
    fence = "`" * max(3, *[len(run) + 1 for run in re.findall("`*", text)])
    return f"{fence}text\n{text.strip()}\n{fence}"


def as_markdown(sections: list[Section], is_whole: bool) -> str:
    """Return the report. The user's home folder is written as `~`."""
    omissions = [f"- {section.title}: {text}" for section in sections for text in section.left_out]
    if not is_whole:
        omissions.append("- All later parts: the command had not finished.")
    rows = [f"| {section.title} | {section.summary} |" for section in sections]
    blocks = ["# anyxp GPU report", "\n".join(["| Part | Result |", "| --- | --- |", *rows])]
    blocks += ["## Left out", "\n".join(omissions) or "Nothing."]
    blocks += [f"## {section.title}\n\n{section.details}" for section in sections if section.details]
    text, home = "\n\n".join(blocks) + "\n", Path.home()
    return re.sub(rf"(?<![\w.]){re.escape(str(home))}\b", "~", text) if home.name else text
