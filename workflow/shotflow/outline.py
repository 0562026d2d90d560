"""A Python file's imports, and a hash of its code that no comment, docstring or layout changes."""

import ast
import contextlib
import hashlib
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from shotflow.files import read_json, write_json

WHOLE = ""  # in place of a method's name, for all that is not a method of a task


@dataclass(frozen=True)
class Section:
    """One method of a task, or the rest of a file."""

    hash: str
    imports: list[str]
    """Dotted names, of modules or of things in them. A relative one keeps its leading dots."""
    calls: list[str]
    """The names of the methods that it may call."""


class _DropNotes(ast.NodeTransformer):
    """Removes docstrings, and the imports that only a type checker sees."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        return node.orelse if ast.unparse(node.test).endswith("TYPE_CHECKING") else node


def _section(code: list[ast.stmt]) -> Section:
    tree = ast.Module(code, [])
    imports, calls = set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports |= {alias.name for alias in node.names}
            case ast.ImportFrom():
                start = "." * node.level + (f"{node.module}." if node.module else "")
                imports |= {start + alias.name for alias in node.names}
            case ast.Call(func=ast.Attribute(attr=name)):
                calls.add(name)
            case ast.Attribute(value=ast.Name(id="task") | ast.Attribute(attr="task")):
                calls.add(node.attr)  # it may be passed on, and called elsewhere
    code_hash = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return Section(code_hash, sorted(imports), sorted(calls))


def _is_task(node: ast.stmt) -> bool:
    bases = node.bases if isinstance(node, ast.ClassDef) else []
    return any(ast.unparse(base).partition("[")[0].endswith("Task") for base in bases)


def _sections(source: bytes) -> dict[str, Section]:
    try:
        tree = _DropNotes().visit(ast.parse(source))
    except (SyntaxError, ValueError):  # the job that imports it will say where
        return {WHOLE: Section(hashlib.sha256(source).hexdigest(), [], [])}
    code = {WHOLE: tree.body}
    for task in filter(_is_task, tree.body):
        for node in list(task.body):
            if not isinstance(node, ast.FunctionDef):
                continue
            # A helper, a special method or a property may run without being called by name.
            if not node.decorator_list and not node.name.startswith("_"):
                task.body.remove(node)
                code.setdefault(node.name, []).append(node)
    return {name: _section(statements) for name, statements in code.items()}


@cache
def _cache_folder() -> Path:
    """An outline depends on this file and on Python's syntax tree, as well as on its source."""
    maker = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:16]
    return user_cache_path("shotflow-outlines") / f"{sys.implementation.cache_tag}-{maker}"


def outline(file: Path) -> dict[str, Section]:
    """A file's sections by name. They are cached, since parsing the package takes a second."""
    source = file.read_bytes()
    saved = _cache_folder() / f"{hashlib.sha256(source).hexdigest()}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        return {name: Section(**values) for name, values in read_json(saved).items()}
    sections = _sections(source)
    with contextlib.suppress(OSError):  # the cache only saves time
        write_json(saved, sections)
    return sections
