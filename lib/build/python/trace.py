"""Finds the seller's modules that a program imports, and the paths that they read and write. It runs none of them."""

import ast
import json
import os
import sys
from collections.abc import Iterator

ANY = "\0"
# Calls that only make a path from others.
JOINS = {"Path", "PurePath", "join", "joinpath", "abspath", "realpath", "normpath", "resolve", "absolute", "str", "fspath"}
READS = {"open", "read_text", "read_bytes", "listdir", "scandir", "walk", "iterdir", "glob", "iglob", "rglob"}
READS |= {"FileSystemLoader", "Jinja2Templates", "StaticFiles", "DirectoryLoader", "SimpleDirectoryReader"}
WRITES = {"write_text", "write_bytes", "mkdir", "makedirs", "touch", "unlink", "remove", "rmtree", "connect", "savefig"}
WRITES |= {"to_csv", "to_json", "to_parquet", "save", "FileHandler", "RotatingFileHandler"}
# Calls whose path says nothing of what is needed.
NEUTRAL = JOINS | {"dirname", "print", "insert", "append", "chdir", "exists", "isdir", "is_dir", "info", "debug"}

request = json.load(sys.stdin)
modules: list[str] = []
reads: set[str] = set()
writes: set[str] = set()


def load(name: str, roots: list[str]) -> str | None:
    """Notes the files that importing a dotted name runs, and gives the last."""
    for root in roots:
        found, path = None, root
        for part in filter(None, name.split(".")):
            path = os.path.join(path, part)
            for file in filter(os.path.isfile, [os.path.join(path, "__init__.py"), path + ".py"]):
                found = file
                if file not in modules:
                    modules.append(file)
                break
        if found:
            return found
    return None


def name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


class Module:
    def __init__(self, file: str) -> None:
        self.file = file
        with open(file, "rb") as source:
            self.nodes = list(ast.walk(ast.parse(source.read())))
        self.values: dict[str, ast.expr] = {}
        for node in self.nodes:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                self.values[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node.value

    def path(self, node: ast.expr, depth: int = 0) -> str:
        """The text of an expression, with ANY for each part that is known only when it runs."""

        def of(part: ast.expr) -> str:
            return self.path(part, depth + 1) if depth < 12 else ANY

        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id="__file__"):
                return self.file
            case ast.Attribute(value=inner, attr="parent"):
                return os.path.dirname(of(inner)) or ANY
            case ast.Subscript(value=ast.Attribute(value=inner, attr="parents"), slice=ast.Constant(value=int(up))):
                return os.path.normpath(os.path.join(of(inner), *[".."] * (up + 1)))
            case ast.Name() | ast.Attribute() if ast.unparse(node) in self.values:
                return of(self.values[ast.unparse(node)])
            case ast.FormattedValue(value=inner):
                return of(inner)
            case ast.JoinedStr(values=parts):
                return "".join(map(of, parts))
            case ast.BinOp(left=left, op=ast.Div() | ast.Add() as op, right=right):
                return os.path.join(of(left), of(right)) if isinstance(op, ast.Div) else of(left) + of(right)
            case ast.Call(args=[first, *_]) if name_of(node) == "dirname":
                return os.path.dirname(of(first)) or ANY
            case ast.Call(args=[_, default]) if name_of(node) in ("getenv", "get"):
                return of(default)
            case ast.Call(func=ast.Attribute(value=inner), args=[name]) if name_of(node) == "with_name":
                return os.path.join(os.path.dirname(of(inner)), of(name))
            case ast.Call() if name_of(node) == "files":
                return os.path.dirname(self.file)
            case ast.Call(func=func, args=args) if name_of(node) in JOINS:
                is_method = isinstance(func, ast.Attribute) and func.attr in ("joinpath", "resolve", "absolute")
                return os.path.join("", *map(of, [func.value, *args] if isinstance(func, ast.Attribute) and is_method else args))
        return ANY

    def uses(self, call: ast.Call) -> Iterator[tuple[set[str], str]]:
        name = name_of(call)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        texts = [self.path(each) for each in given]
        owner = self.path(call.func.value) if isinstance(call.func, ast.Attribute) else ANY
        if name in READS | WRITES:
            is_write = name in WRITES or name == "open" and any(t.strip("bt+") in ("w", "a", "x") for t in texts)
            path = owner if owner != ANY else (texts or [ANY])[0]
            if name.endswith("glob"):
                path = (os.path.join(path, "*" * (name == "rglob") + texts[0]) if owner != ANY and texts else path).replace("*", ANY)
            yield writes if is_write else reads, path
        elif name not in NEUTRAL:
            # A word that happens to be a folder's name is not a path.
            yield from ((reads, text) for text in texts if "/" in text.strip(ANY) or os.sep in text or os.path.isfile(text))

    def follow(self) -> None:
        for node in self.nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    load(alias.name, request["roots"])
            elif isinstance(node, ast.ImportFrom):
                package = os.path.normpath(os.path.join(self.file, *[".."] * node.level))
                for alias in node.names:
                    load(f"{node.module or ''}.{alias.name}", [package] if node.level else request["roots"])
                if node.level:
                    load("__init__", [package])
            elif isinstance(node, ast.Call):
                for found, path in self.uses(node):
                    if path.strip("./" + ANY) and not path.startswith(ANY) and "\n" not in path:
                        found.add(os.path.join(request["home"], os.path.normpath(path.replace(ANY, "\1")).replace("\1", ANY)))


entry = request.get("file") or load(request["module"], request["roots"])
if entry and entry not in modules:
    modules.append(entry)
for package in request["packages"]:
    load(package, request["roots"])
for file in modules:
    # A package may import any of its modules by name.
    if os.path.basename(file) == "__init__.py":
        is_whole = any(file.startswith(folder + os.sep) for folder in request["whole"])
        reads.add(os.path.join(os.path.dirname(file), ANY if is_whole else ANY + ".py"))
    try:
        Module(file).follow()
    except (SyntaxError, ValueError, RecursionError):
        pass  # Python says what is wrong when the app is checked.
json.dump({"entry": entry, "modules": modules, "reads": sorted(reads), "writes": sorted(writes)}, sys.stdout)
