"""Writes api.md from the docstrings of the public names: `python docs/api.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from itertools import pairwise
from pathlib import Path

import jetgraph

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# API reference

Every name here is in `jetgraph`. [Formats](formats.md) defines pictures and coordinates.
`python docs/api.py` makes this page from the docstrings."""

# The sections of a NumPy docstring that list names or types, each with an indented description.
LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")


@dataclass(frozen=True)
class Entry:
    name: str
    signature: str
    docstring: str
    parameters: tuple[str, ...] = ()
    has_result: bool = False

    @property
    def sections(self) -> dict[str, str]:
        """By title. The summary's is empty."""
        pieces = ["", *re.split(r"^(\w[\w ]*)\n-{3,}\n", self.docstring, flags=re.MULTILINE)]
        sections: dict[str, str] = {}
        for title, text in zip(pieces[::2], pieces[1::2], strict=True):
            sections[title] = f"{sections.get(title, '')}\n{text}".strip("\n")
        return sections


def entries() -> Iterator[Entry]:
    for name in sorted(jetgraph.__all__, key=str.casefold):
        value = getattr(jetgraph, name)
        if inspect.isclass(value):
            yield from _class_entries(name, value)
        elif callable(value):
            yield _call_entry(name, _tree(value).body[0])
        else:
            described = {ast.unparse(node).split()[0]: text for node, text in _assignments(inspect.getmodule(value))}
            yield Entry(name, "", described[name])


def items(section: str) -> list[tuple[str, str]]:
    """A list's heads, such as `stride : int`, with their descriptions."""
    found = re.findall(r"^(\S.*)((?:\n+ .*)*)", section, re.MULTILINE)
    return [(head, " ".join(text.split())) for head, text in found]


def page() -> str:
    blocks = [HEAD]
    for entry in entries():
        blocks.append(f"{'###' if '.' in entry.name else '##'} `{entry.name}`")
        blocks += [f"```text\n{entry.signature}\n```"] if entry.signature else []
        for title, text in entry.sections.items():
            if title in LISTS:
                text = "\n".join(f"- `{head}`{': ' * bool(about)}{about}" for head, about in items(text))
            elif title == "Examples":
                text = f"```pycon\n{text}\n```"
            blocks += filter(None, [title and f"**{title}**", text])
    return "\n\n".join(blocks) + "\n"


def _tree(value: object) -> ast.Module:
    return ast.parse(textwrap.dedent(inspect.getsource(value)))


def _assignments(value: object) -> Iterator[tuple[ast.stmt, str]]:
    """A module's or class's variables, each with the string that follows it."""
    body = _tree(value).body if inspect.ismodule(value) else _tree(value).body[0].body
    for node, after in pairwise([*body, ast.Pass()]):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            yield node, ast.get_docstring(ast.Module([after], [])) or ""


def _call_entry(name: str, node: ast.FunctionDef, docstring: str = "") -> Entry:
    docstring = docstring or ast.get_docstring(node) or ""
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return Entry(name, "", docstring)
    node.args.args = [argument for argument in node.args.args if argument.arg not in ("self", "cls")]
    arguments = [argument for argument in ast.iter_child_nodes(node.args) if isinstance(argument, ast.arg)]
    for argument in arguments:
        argument.annotation = None
    has_result = node.returns is not None and ast.unparse(node.returns) != "None"
    return Entry(name, f"{name}({ast.unparse(node.args)})", docstring, tuple(one.arg for one in arguments), has_result)


def _is_method(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and not any("setter" in ast.unparse(one) for one in node.decorator_list)


def _default(value: object) -> str:
    if value is inspect.Parameter.empty:
        return ""
    return f"={value!r}" if len(repr(value)) < 8 else "=..."


def _class_entries(name: str, kind: type) -> Iterator[Entry]:
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("jetgraph.")]
    methods = {node.name: node for base in ours for node in _tree(base).body[0].body if _is_method(node)}
    docstring = ast.get_docstring(_tree(kind).body[0]) or ""
    if "__init__" in methods:
        yield _call_entry(name, methods["__init__"], f"{docstring}\n\n{ast.get_docstring(methods['__init__']) or ''}")
    elif is_dataclass(kind):
        texts = {ast.unparse(node).partition(":")[0]: text for node, text in _assignments(kind)}
        public = {key: one.default for key, one in inspect.signature(kind).parameters.items() if key[0] != "_"}
        listed = "".join(f"{key}\n{textwrap.indent(texts[key], '    ')}\n" for key in public if texts.get(key))
        heads = (key + _default(value) for key, value in public.items())
        docstring += f"\n\nAttributes\n----------\n{listed}" if listed else ""
        yield Entry(name, f"{name}({', '.join(heads)})", docstring, tuple(public))
    else:
        yield Entry(name, "", docstring)
    for key in sorted(key for key in methods if not key.startswith("_") or key == "__call__"):
        yield _call_entry(f"{name}.{key}", methods[key])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
