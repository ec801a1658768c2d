"""Every example in the manual runs, and shows what it really prints."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys

import numpy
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
            rules = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.M)
            assert words[1] in " ".join(rules).split()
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


def docstring_examples():
    """Return the examples of each public object that has some, under the first of its names."""
    modules = (xp, xp.linalg, xp.fft, xp.special, xp.random, xp.testing)
    things = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    for cls in (xp.random.Generator, xp.random.RandomState):
        things |= {f"{cls.__name__}.{name}": getattr(cls, name) for name in dir(cls) if name[0] != "_"}
    found = {}
    for name, thing in things.items():
        if getattr(thing, "__module__", "").startswith("anyxp"):
            test = doctest.DocTestParser().get_doctest(thing.__doc__ or "", {"xp": xp}, name, None, None)
            if test.examples:
                found.setdefault(getattr(thing, "__func__", thing), test)
    return found


@pytest.fixture
def docstring_runs(tmp_path, monkeypatch):
    """Run the docstrings, which write files and seed NumPy. Give each one's count of tries and failures."""
    monkeypatch.chdir(tmp_path)
    state = numpy.random.get_state()
    runner = doctest.DocTestRunner(verbose=False)
    results = {thing: runner.run(test) for thing, test in docstring_examples().items()}
    numpy.random.set_state(state)
    return results


def test_docstring_examples(docstring_runs):
    assert [thing for thing, result in docstring_runs.items() if result.failed or not result.attempted] == []
    assert {getattr(xp.special, name) for name in xp.special.__all__} <= set(docstring_runs)


def test_at_least_150_public_functions_have_an_example_that_is_run(docstring_runs):
    run = [thing for thing, result in docstring_runs.items() if result.attempted]
    assert sum(map(inspect.isfunction, run)) >= 150
