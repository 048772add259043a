"""Imports a user's Python file, and finds the files that it depends on."""

import ast
import hashlib
import re
import sys
import traceback
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from ..errors import InputError
from ..files import read_text

FILE_NAME = re.compile(r"[\w./ -]{1,100}\.(?!py$)\w+")
_loaded: dict[Path, tuple[list[tuple[Path, int, int]], ModuleType]] = {}


def load_module(path: Path) -> ModuleType:
    """Runs the file as a module, and again whenever it or a file that it depends on has changed."""
    files = dependencies(path)
    stamps = [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    if path in _loaded and _loaded[path][0] == stamps:
        return _loaded[path][1]
    for file in files[1:]:  # a neighbour of the same name may be stale, or from another folder
        if file.suffix == ".py" and file.is_relative_to(path.parent):
            sys.modules.pop(
                ".".join(file.relative_to(path.parent).with_suffix("").parts).removesuffix(".__init__"), None
            )
    name = f"rlapps_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = spec_from_file_location(name, path)
    if spec is None:
        raise InputError(f"{path} is not a Python file.")
    module = sys.modules[name] = module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        # From the source: a cached .pyc is taken as fresh after an edit of equal length within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be imported: {describe_error(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.path.append(str(path.parent))  # for imports inside its functions
    _loaded[path] = stamps, module
    return module


def dependencies(path: Path) -> list[Path]:
    """The file, the modules beside it that it imports, and the files that any of those name in a string."""
    found = [path]
    for source in found:
        if source.suffix != ".py":
            continue
        try:
            tree = ast.parse(read_text(source, limit_mb=16), source)
        except SyntaxError as error:
            raise InputError(f"{source}, line {error.lineno}: {error.msg}.") from None
        for node in ast.walk(tree):
            found += [file for file in dict.fromkeys(_named_files(node, path.parent, source)) if file not in found]
    return found


def _named_files(node: ast.AST, root: Path, source: Path) -> list[Path]:
    paths: list[Path] = []
    if isinstance(node, ast.Import | ast.ImportFrom):
        package = node.module.split(".") if isinstance(node, ast.ImportFrom) and node.module else []
        base = source.parents[node.level - 1] if isinstance(node, ast.ImportFrom) and node.level else root
        for alias in node.names:
            parts = package + alias.name.split(".")
            if parts[0] != "rlapps":
                stems = [base.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
                paths += [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]
    elif isinstance(node, ast.Constant) and isinstance(node.value, str) and FILE_NAME.fullmatch(node.value):
        paths = [root / node.value, root / "data" / node.value, Path(node.value).absolute()]
    return [file.resolve() for file in paths if file.is_file()]


def describe_error(error: BaseException) -> str:
    """An exception on one line, with the deepest place in code that is neither ours nor a library's."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = ("<", str(Path(__file__).parent), sys.base_prefix, sys.prefix)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"
