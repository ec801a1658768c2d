"""Find the official suite, or clone its pinned commits into the user's cache."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .errors import CannotRun

SUITE = ("https://github.com/data-apis/array-api-tests", "55fcc60179efa2680ddd6cd926ddf17b83530e2b")
STANDARD = ("https://github.com/data-apis/array-api", "5f847a3858875c682ae901aa22b0413bf24be9da")


def find(given: Path | None) -> Path:
    """Return the folder of the suite: the one given, the one in ARRAY_API_TESTS_DIR, or the cached one."""
    variable = os.environ.get("ARRAY_API_TESTS_DIR", "").strip()
    folder = given or (Path(variable).expanduser() if variable else _cached())
    if not (folder / "array_api_tests").is_dir():
        raise CannotRun(
            f"{folder} has no array_api_tests folder. Pass --suite with a checkout of {SUITE[0]}."
        )
    standard = folder / "array-api"
    if standard.is_dir() and not any(standard.iterdir()):
        raise CannotRun(f"{standard} is empty. Run `git submodule update --init` in {folder}.")
    return folder.resolve()


def commit_of(folder: Path) -> str | None:
    """Return the commit that is checked out, or None if the folder is not a repository."""
    if not (folder / ".git").exists() or shutil.which("git") is None:
        return None
    try:
        return _git(folder, "rev-parse", "HEAD")
    except subprocess.SubprocessError:
        return None


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "-C", str(folder), *arguments]
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True, timeout=600)
    return done.stdout.strip()


def _cached() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "anyxp"
    folder = cache / f"array-api-tests-{SUITE[1][:12]}"
    if folder.is_dir():
        return folder
    print(f"Cloning the suite into {folder}", file=sys.stderr)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:  # so that a broken clone is never kept
            clone = Path(scratch, "suite")
            for (address, commit), target in ((SUITE, clone), (STANDARD, clone / "array-api")):
                _git(cache, "clone", "--quiet", "--no-checkout", address, str(target))
                _git(target, "checkout", "--quiet", commit)
            if not folder.is_dir():
                clone.rename(folder)
    except (OSError, subprocess.SubprocessError) as error:
        cause = str(getattr(error, "stderr", None) or error).strip()
        raise CannotRun(
            f"could not clone the suite ({cause}).\n"
            f"On a machine with a network, check out {SUITE[0]} at {SUITE[1]}, and {STANDARD[0]} at "
            f"{STANDARD[1]} in its array-api folder. Then pass --suite DIR, or set ARRAY_API_TESTS_DIR."
        ) from None
    return folder
