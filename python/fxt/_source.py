"""Finding the source of a function that Python has loaded."""

import ast
import dis
import functools
import linecache
import types

# Each file's text as of the last strategy defined in it, since it may be edited while Python runs.
_remembered: dict[str, str] = {}


def _current(file: str, names: dict[str, object] | None = None) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file, names))


def remember(file: str) -> None:
    _remembered[file] = _current(file)


def definition_of(function: types.FunctionType) -> tuple[ast.FunctionDef, list[str]] | str:
    """Returns a function's definition and its file's lines, or else why they cannot be had."""
    code = function.__code__
    if code.co_name == "<lambda>":
        return "a lambda cannot be compiled; write it with def"
    texts = [_remembered.get(code.co_filename), _current(code.co_filename, function.__globals__)]
    for text in filter(None, texts):
        if found := _matching(code, text):
            return found, text.split("\n")
    if any(texts):
        return f"the file of {code.co_name} has changed since Python read it; import or run it again"
    place = "a cell without %%time" if code.co_filename == "<timed exec>" else "a file or a notebook"
    return f"Python keeps no source for {code.co_name}; define it in {place}, or pass compile=False"


@functools.lru_cache(maxsize=1024)
def _matching(code: types.CodeType, text: str) -> ast.FunctionDef | None:
    found = _definitions(text).get((code.co_name, code.co_firstlineno))
    # pytest rewrites an assert, and a nonlocal does not compile alone. Both are refused later.
    if found is None or any(isinstance(node, (ast.Assert, ast.Nonlocal)) for node in ast.walk(found)):
        return found
    module = compile(ast.Module([found], []), code.co_filename, "exec", dont_inherit=True)
    again = next(c for c in module.co_consts if isinstance(c, types.CodeType) and c.co_name != "<lambda>")
    return found if again.co_name != code.co_name or _outline(again) == _outline(code) else None


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    try:
        functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    except (SyntaxError, ValueError):
        return {}
    return {(f.name, min([f.lineno, *(node.lineno for node in f.decorator_list)])): f for f in functions}


def _outline(code: types.CodeType) -> set[str]:
    """Returns the operators, numbers and attributes, which are the same wherever a function is compiled."""
    outline = set()
    for step in dis.get_instructions(code):
        is_attribute = step.opname.endswith(("_ATTR", "_METHOD")) and "__" not in str(step.argval)
        is_number = step.opname.endswith(("_CONST", "_SMALL_INT")) and isinstance(step.argval, (int, float))
        if is_attribute or is_number or step.opname in ("BINARY_OP", "COMPARE_OP"):
            outline.add(f"{step.opname == 'BINARY_OP'} {step.argval!r}")
    return outline
