"""Every example in the manual runs, and shows what it really prints."""

import doctest
import re
import shlex
import subprocess
import sys

import pytest

import anyxp as xp
import reference
from anyxp_conformance import cli
from support import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda page: page.name)
def test_sessions_print_what_they_show(page, tmp_path):
    """A page's sessions share one fresh process, as they would for a reader."""
    (tmp_path / "page.txt").write_text("\n".join(blocks(page, "pycon")), encoding="utf-8")
    options = ["-o", "ELLIPSIS", "-o", "NORMALIZE_WHITESPACE"]
    command = [sys.executable, "-m", "doctest", *options, "page.txt"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda page: page.name)
def test_programs_and_the_tests_in_them_run(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    (tmp_path / "test_page.py").write_text(code, encoding="utf-8")
    runner = ["-m", "pytest", "-q"] if "def test_" in code else []
    done = subprocess.run(
        [sys.executable, *runner, "test_page.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_readme_shows_what_its_first_command_prints():
    command, *shown = blocks(PAGES[0], "console")[0].splitlines(keepends=True)
    words = [sys.executable, "-u", "-m", "anyxp_conformance", *shlex.split(command)[2:]]
    done = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert doctest.OutputChecker().check_output("".join(shown), done.stdout, doctest.ELLIPSIS), done.stdout
    assert blocks(ROOT / "docs/numpy.md", "text")[0] in done.stdout


@each_page
def test_commands_and_links_exist(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        words = [word for word in shlex.split(line, comments=True) if not re.match("[A-Z_]+=", word)]
        if words[0] == "anyxp":
            cli._parser().parse_args(words[1:])
        elif words[0] == "make":
            assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("program", sorted((ROOT / "docs/examples").glob("*.py")), ids=lambda p: p.name)
def test_example_programs_check_themselves(program):
    assert run_python(f"import runpy; runpy.run_path({str(program)!r}, run_name='__main__')").stdout


def test_the_reference_lists_every_public_name():
    words = set(re.findall(r"\w+", (ROOT / "docs/reference.md").read_text(encoding="utf-8")))
    names = {*xp.__all__, *xp.linalg.__all__, *xp.fft.__all__, *xp.random.__all__, *xp.testing.__all__}
    names |= set(xp.special.__all__)
    assert names - words == set()


def test_the_reference_is_up_to_date():
    """If it is not, run `make reference`."""
    assert reference.PAGE.read_text(encoding="utf-8").partition(reference.START)[2] == reference.generated()


def test_docstring_examples():
    things = [getattr(module, name) for module in (xp, xp.linalg, xp.special) for name in module.__all__]
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    for thing in {thing for thing in things if getattr(thing, "__module__", "").startswith("anyxp")}:
        runner.run(parser.get_doctest(thing.__doc__ or "", {"xp": xp}, repr(thing), None, None))
    assert runner.tries > len(xp.special.__all__) and not runner.failures
