"""`anyxp conformance`, against a small suite of our own in the official one's layout."""

import html.parser
import importlib.util
import json
import subprocess

import pytest

from anyxp_conformance import checkout, reports
from anyxp_conformance.cli import main
from anyxp_conformance.page import as_html
from anyxp_conformance.runner import Column

HOSTILE = "<script>alert(1)</script> ``` | </pre> \x1b[2J é"
SUITE = f"""
import importlib, os, time
import pytest
from hypothesis import settings

name = os.environ["ARRAY_API_TESTS_MODULE"]
xp = importlib.import_module(name)

def test_add():
    assert settings().max_examples == 7 and settings().derandomize
    if name == "anyxp":
        assert str((xp.ones(1) + 1).device) == os.environ["ANYXP_DEVICE"]

def test_sin():
    if name == "os":
        os.abort()
    if name == "time":
        time.sleep(600)
    if name == "math":
        pytest.fail({HOSTILE!r})

@pytest.mark.skip(reason="the suite's own")
def test_remainder():
    pass
"""


@pytest.fixture
def suite(tmp_path, monkeypatch):
    monkeypatch.delenv("ARRAY_API_TESTS_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("SUITE", "STANDARD"):  # no test may reach the real ones
        monkeypatch.setattr(checkout, name, (str(tmp_path / "nowhere"), "0" * 40))
    folder = tmp_path / "my suite"
    (folder / "array_api_tests").mkdir(parents=True)
    (folder / "array_api_tests/test_elementwise.py").write_text(SUITE, encoding="utf-8")
    return folder


def run(suite, *arguments):
    report = suite.parent / "report.json"
    status = main(
        ["conformance", "--suite", str(suite), "--examples", "7", "--json", str(report), *arguments]
    )
    return status, {column["label"]: column for column in json.loads(report.read_text())["columns"]}


def counts(column):
    return column["passed"], column["failed"], column["skipped"]


def test_each_device_gets_a_column_and_the_checkout_is_left_alone(suite, capsys):
    before = sorted(suite.rglob("*"))
    status, columns = run(suite, "--device", "-1", "--device", " SIM:1")
    assert status == 0 and list(columns) == ["numpy:cpu", "sim:1"]
    assert [counts(column) for column in columns.values()] == [(2, 0, 1)] * 2
    assert json.loads((suite.parent / "report.json").read_text())["format_version"] == 1
    output = capsys.readouterr()
    assert "elementwise" in output.out and "6/6 tests" in output.err
    assert sorted(suite.rglob("*")) == before


def test_a_crash_and_a_hang_are_reported_and_the_others_finish(suite):
    status, columns = run(suite, "--module", "os", "--module", "time", "--module", "json", "--timeout", "15")
    assert status == 1 and counts(columns["json"]) == (2, 0, 1)
    assert "crashed" in columns["os"]["error"] and "test_sin" in columns["os"]["error"]
    assert "hung" in columns["time"]["error"] and counts(columns["time"]) == (1, 1, 0)


def test_a_run_without_a_test_is_an_error(suite):
    status, columns = run(suite, "--module", "no_such_module")
    assert status == 2 and "no_such_module" in columns["no_such_module"]["error"]
    (suite / "array_api_tests/test_elementwise.py").write_text("")
    assert run(suite)[0] == 2


def test_text_from_a_test_stays_text(suite, capsys):
    page, markdown = suite.parent / "report.html", suite.parent / "report.md"
    assert run(suite, "--module", "math", "--html", str(page), "--markdown", str(markdown))[0] == 1
    tags, texts = set(), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page.read_text(encoding="utf-8"))
    assert "details" in tags and not tags & {"script", "link", "img"}
    assert any("<script>alert(1)</script> ``` | </pre>" in text for text in texts)
    before, inside, after = markdown.read_text(encoding="utf-8").split("````")
    assert "<script>" in inside and "<script>" not in before + after
    assert "\x1b" not in capsys.readouterr().out


def commit_all(folder):
    git = ["git", "-C", str(folder), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "test"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return str(folder), checkout.commit_of(folder)


def test_the_pinned_commits_are_cloned_once(suite, tmp_path, monkeypatch, capsys):
    standard = tmp_path / "standard"
    standard.mkdir()
    (standard / "spec").write_text("pinned")
    monkeypatch.setattr(checkout, "SUITE", commit_all(suite))
    monkeypatch.setattr(checkout, "STANDARD", commit_all(standard))
    (standard / "spec").write_text("later")
    commit_all(standard)

    assert main(["conformance", "--examples", "7"]) == 0
    assert checkout.SUITE[1] in capsys.readouterr().out
    suite.rename(tmp_path / "gone")
    assert (checkout.find(None) / "array-api/spec").read_text() == "pinned"


def test_a_failed_clone_says_how_to_go_on_and_leaves_nothing(suite, tmp_path, capsys):
    assert main(["conformance"]) == 2
    assert "--suite DIR" in capsys.readouterr().err and not list((tmp_path / "cache/anyxp").iterdir())


def test_mistakes_are_reported_before_any_work(suite, tmp_path, monkeypatch, capsys):
    assert main(["conformance", "--suite", str(tmp_path)]) == 2
    assert "no array_api_tests folder" in capsys.readouterr().err
    monkeypatch.setenv("ARRAY_API_TESTS_DIR", str(suite))
    assert main(["conformance", "--html", str(tmp_path / "missing/report.html")]) == 2
    assert "cannot write" in capsys.readouterr().err
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "ndindex" else find_spec(n))
    assert main(["conformance"]) == 2
    assert "pip install ndindex" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("TestBroadcastShapes::test_error", "broadcast_shapes"),
        ("TestResultType::test_arrays_and_dtypes", "result_type"),
        ("test_getitem_masking", "__getitem__"),
        ("test_dunder_dlpack", "__dlpack__"),
        ("test_linalg_matmul", "matmul"),
        ("test_where_with_scalars", "where"),
        ("test_binary_with_scalars_int[floor_divide]", "floor_divide"),
        ("test_array_namespace_info_dtypes", "__array_namespace_info__"),
        ("test_bitwise_left_shift[x]", "bitwise_left_shift"),
    ],
)
def test_a_row_is_named_by_its_function(name, function):
    column = Column("ours", "anyxp", None, tests={f"test_any.py::{name}": ("passed", "")})
    assert (
        reports.build([column], None, 1, False, "float64")["columns"][0]["tests"][0]["function"] == function
    )


def test_characters_that_pytest_escapes_are_shown():
    column = Column(
        "ours", "anyxp", None, tests={r"test_special_cases.py::test_unary[acos -> \u03c0/2]": ("failed", "")}
    )
    assert "π/2" in as_html(reports.build([column], None, 1, False, "float64"))
