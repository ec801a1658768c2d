"""Write the generated part of the reference: every function, and what it asks of a GPU and of Dask."""

import importlib
import inspect
import re
from pathlib import Path

import dask
from dask.callbacks import Callback

import anyxp as xp
from anyxp._names import MODULES
from vocabulary import CALLS, FACTORING, scope, transfers

PAGE = Path(__file__).parent.parent / "docs/reference.md"
START = "<!-- `make reference` writes what follows. -->\n"
TOPICS = {
    "Creation": "_standard.creation _standard.ranges _numpy.creation _numpy.windows _interop.dlpack",
    "Data types": "_standard.data_types _numpy.data_types",
    "Elementwise": "_standard.elementwise _numpy.ufuncs _numpy.mathematics _numpy.floating_point _numpy.bits",
    "Logic": "_standard.utility _numpy.logic",
    "Shapes": "_standard.manipulation _numpy.shapes _numpy.joining _numpy.padding",
    "Indexing": "_standard.indexing _numpy.selection _numpy.index_arrays _numpy.assignment _numpy.iteration",
    "Sorting, searching and sets": """_standard.searching _standard.sorting _numpy.sorting _standard.sets
        _numpy.sets""",
    "Statistics": """_standard.statistics _numpy.statistics _numpy.quantiles _numpy.nan_functions
        _numpy.histograms""",
    "Calculus and polynomials": "_numpy.calculus _numpy.convolution _numpy.polynomials",
    "Products": "_standard.linear_algebra _numpy.products _numpy.einstein",
    "Beyond NumPy": "_numpy.beyond",
    "Calling your own functions": "_numpy.functional",
    "Files": "_runtime.files _runtime.text_files",
}  # fmt: skip


def waits(path):
    return path in FACTORING or transfers(xp, path, "sim:0")[1].to_host > 0


def on_dask(path):
    """Return what the typical call does on Dask, other than stay lazy and in chunks."""
    started, found = [], []
    with dask.config.set({"array.chunk-size": "1024B", "scheduler": "sync"}), xp.using_device("dask"):
        names = scope(xp, "dask", 16)
        names["S"], names["T"] = (xp.asarray(names[name].native.rechunk((8, 2))) for name in "ST")
        with Callback(start=started.append):
            try:
                with dask.config.set({"anyxp.max-chunk-size": "1900B"}):
                    eval(CALLS[path], names)
            except ValueError as error:
                if "in one chunk" not in str(error):
                    raise
                found.append("one chunk")
                eval(CALLS[path], names)
    return found + ["computes"] * bool(started)


def _signature(name, function):
    plain = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return name + str(inspect.Signature(plain)).replace("'", '"')


def _table(title, prefix, module, names):
    rows = [f"\n### {title}\n", "| Function | What it does | GPU | Dask |", "| --- | --- | --- | --- |"]
    for name in sorted(names):
        thing, path = getattr(module, name), prefix + name
        if inspect.isfunction(thing) or thing is xp.vectorize:
            own = thing.__name__
            text = f"Another name of `{own}`." if own != name else inspect.getdoc(thing).partition("\n")[0]
            path = path if path in CALLS else own
            marks = ["waits" * waits(path), ", ".join(on_dask(path))] if path in CALLS else ["", ""]
            rows.append(f"| `{_signature(name, thing)}` | {text} | {' | '.join(marks)} |")
    return rows


def _aliases():
    pairs = [(name, getattr(xp, name)) for name in MODULES["_numpy.aliases"].split()]
    listed = ", ".join(
        f"`{name}` (`{getattr(thing, 'name', None) or thing.__name__}`)" for name, thing in pairs
    )
    return ["\n### Other names\n", re.sub(r"(.{1,110})(?: |$)", "\\1\n", listed + ".").rstrip()]


def generated():
    lines = []
    for title, modules in TOPICS.items():
        lines += _table(
            title, "", xp, [name for module in modules.split() for name in MODULES[module].split()]
        )
    for name in ("linalg", "fft", "special"):
        module = importlib.import_module(f"anyxp.{name}")
        lines += _table(f"`{name}`", f"{name}.", module, module.__all__)
    return "\n".join([*lines, *_aliases(), ""])


if __name__ == "__main__":
    written = PAGE.read_text(encoding="utf-8").partition(START)[0]
    PAGE.write_text(written + START + generated(), encoding="utf-8")
