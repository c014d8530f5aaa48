"""One function's Python syntax, as nodes of the tree: [kind, line, atom, children...]."""

from __future__ import annotations

import ast
import builtins
import inspect
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

Node = list[Any]
NO_LINE = -1

_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.USub: "-", ast.UAdd: "+", ast.Not: "not"},
    **{ast.In: "in", ast.NotIn: "not in"},
}
# What cannot be compiled, by the name of its class in `ast`, and what to write instead.
_REFUSED = {
    "While": ("while", "write a for loop over a range, with break"),
    "Try": ("try", "test with if, as nothing raises: 1 / 0 is infinite"),
    "Raise": ("raise", "return instead, or pass compile=False"),
    "Assert": ("assert", "remove it, or pass compile=False"),
    "Import": ("an import inside a function", "move it to the top of the file"),
    "ImportFrom": ("an import inside a function", "move it to the top of the file"),
    "Global": ("global", "keep what changes in self"),
    "Nonlocal": ("nonlocal", "keep what changes in self"),
    "FunctionDef": ("a function inside a function", "make it a method, or a plain function"),
    "Lambda": ("a lambda", "make it a method, or a plain function"),
    "Match": ("match", "write if and elif"),
    "Dict": ("a dict", "use a list, or several attributes of self"),
    "DictComp": ("a dict", "use a list, or several attributes of self"),
    "Set": ("a set", "use a tuple"),
    "GeneratorExp": ("a generator with a second for", "write a for loop"),
    "ListComp": ("a comprehension with an if or a second for", "write a for loop"),
    "JoinedStr": ("an f-string", "pass compile=False to print"),
    "NamedExpr": (":=", "assign on a line of its own"),
    "Starred": ("unpacking with *", "write out each item"),
    "keyword": ("unpacking with **", "write out each argument"),
    "arguments": ("*args or **kwargs", "name each argument"),
    "Slice": ("a slice with a step, or among several indexes", "write a for loop"),
    "MatMult": ("@", "write a for loop over the rows, and one over the columns"),
    "BitAnd": ("&", "write and"),
    "BitOr": ("|", "write or"),
    "BitXor": ("^", "write ** for a power, or != between conditions"),
    "Invert": ("~", "write not"),
}
_UNKNOWN = object()


class Definitions(Protocol):
    """What a reader needs of the tree that its function is part of."""

    owner: type
    attributes: set[str]

    def constant(self, value: Any, line: int = NO_LINE) -> Node: ...


class FunctionReader:
    """Reads a function's definition. Names that are not its own are looked up now, and become constants."""

    def __init__(self, function: types.FunctionType, tree: Definitions, place_of: Callable[[int], int]) -> None:
        self._function, self._tree, self._place_of = function, tree, place_of
        # A comprehension's names get others, so that they leave the function's alone.
        self._locals: dict[str, str] = {}

    def function(self, definition: ast.FunctionDef) -> Node:
        line = self._place_of(definition.lineno)
        if definition.args.vararg or definition.args.kwarg:
            return self._refused(definition.args, line)
        parameters = inspect.signature(self._function, follow_wrapped=False).parameters
        self._locals = {name: name for name in [*parameters, *_assigned(definition.body)]}
        named = [
            ["local", line, name] if p.default is p.empty else ["named", line, name, self._tree.constant(p.default)]
            for name, p in parameters.items()
        ]
        return ["function", line, definition.name, self._block(definition.body), *named]

    def _refused(self, node: ast.AST, line: int) -> Node:
        kind = type(node).__name__
        what, advice = _REFUSED.get(kind, (f"this ({kind})", "keep to arithmetic, if and for, or pass compile=False"))
        return ["refused", line, f"{what} cannot be compiled; {advice}"]

    def _block(self, body: Iterable[ast.stmt]) -> Node:
        return ["block", NO_LINE, None, *filter(None, map(self._statement, body))]

    def _statement(self, node: ast.stmt) -> Node | None:
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.AnnAssign(value=None):
                return None
        line, read = self._place_of(node.lineno), self._expression
        match node:
            case ast.Expr(value):
                return read(value)
            case ast.Assign(targets, value):
                return ["assign", line, None, read(value), *map(self._target, targets)]
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                return ["assign", line, None, read(value), self._target(target)]
            case ast.AugAssign(target, op, value):
                return self._operation("update", line, [op], [self._target(target), read(value)])
            case ast.If(test, body, otherwise):
                return ["if", line, None, read(test), self._block(body), self._block(otherwise)]
            case ast.For(target, over, body, otherwise):
                return ["for", line, None, self._target(target), read(over), self._block(body), self._block(otherwise)]
            case ast.Break() | ast.Continue():
                return [type(node).__name__.lower(), line, None]
            case ast.Return(value):
                return ["return", line, None, self._or_none(value)]
        return self._refused(node, line)

    def _target(self, node: ast.expr) -> Node:
        if isinstance(node, (ast.Attribute, ast.Subscript)) and self._outside(node.value) is not _UNKNOWN:
            return ["refused", self._place_of(node.lineno), "what is outside the strategy is constant; keep it in self"]
        return self._expression(node)

    def _or_none(self, node: ast.expr | None) -> Node:
        return ["none", NO_LINE, None] if node is None else self._expression(node)

    def _operation(self, kind: str, line: int, operators: Iterable[ast.AST], operands: list[Node]) -> Node:
        for operator in operators:
            if type(operator) not in _OPERATORS:
                return self._refused(operator, line)
        return [kind, line, ",".join(_OPERATORS[type(operator)] for operator in operators), *operands]

    def _expression(self, node: ast.expr) -> Node:
        line, read = self._place_of(node.lineno), self._expression
        if (value := self._outside(node)) is not _UNKNOWN:
            return self._tree.constant(value, line)
        match node:
            case ast.Name(name) if name in self._locals:
                return ["local", line, self._locals[name]]
            case ast.Name(name):
                return ["refused", line, f"the name {name} is not defined; for a parameter or state, write self.{name}"]
            case ast.Attribute(ast.Call(ast.Name("super"), []), name) if "__class__" in self._enclosing():
                return self._inherited(name, line)
            case ast.Attribute(of, name) if self._outside(of) is not _UNKNOWN:
                return ["refused", line, f"{ast.unparse(of)} has no attribute {name}"]
            case ast.Attribute(of, name):
                self._tree.attributes.add(name)
                return ["attribute", line, name, read(of)]
            case ast.Subscript(of, ast.Slice(first, end, None)):
                return ["slice", line, None, read(of), self._or_none(first), self._or_none(end)]
            case ast.Subscript(of, index):
                return ["index", line, None, read(of), read(index)]
            case ast.List(items) | ast.Tuple(items):
                return [type(node).__name__.lower(), line, None, *map(read, items)]
            case ast.ListComp(item, [ast.comprehension(target, over, [], 0)]):
                return self._comprehension("comprehension", line, item, target, over)
            case ast.GeneratorExp(item, [ast.comprehension(target, over, conditions, 0)]):
                condition = ast.BoolOp(ast.And(), conditions or [ast.Constant(True, lineno=node.lineno)])
                return self._comprehension("generator", line, item, target, over, ast.copy_location(condition, node))
            case ast.UnaryOp(op, operand):
                return self._operation("unary", line, [op], [read(operand)])
            case ast.BinOp(left, op, right):
                return self._operation("binary", line, [op], [read(left), read(right)])
            case ast.Compare(left, ops, rest):
                return self._operation("compare", line, ops, [read(left), *map(read, rest)])
            case ast.BoolOp(op, values):
                *firsts, joined = map(read, values)
                for earlier in reversed(firsts):
                    joined = [type(op).__name__.lower(), line, None, earlier, joined]
                return joined
            case ast.IfExp(test, yes, no):
                return ["choose", line, None, read(test), read(yes), read(no)]
            case ast.Call(function, arguments, keywords):
                named = [["named", line, k.arg, read(k.value)] if k.arg else self._refused(k, line) for k in keywords]
                return ["call", line, None, read(function), *map(read, arguments), *named]
        return self._refused(node, line)

    def _comprehension(
        self, kind: str, line: int, item: ast.expr, target: ast.expr, over: ast.expr, *conditions: ast.expr
    ) -> Node:
        read = self._expression
        source, outer = read(over), self._locals
        self._locals = outer | {name: f"{outer.get(name, name)}'" for name in _assigned([target])}
        node = [kind, line, None, read(item), read(target), source, *map(read, conditions)]
        self._locals = outer
        return node

    def _inherited(self, name: str, line: int) -> Node:
        self_name, defining = next(iter(self._locals), "self"), self._enclosing()["__class__"]
        owner = self._tree.owner if issubclass(self._tree.owner, defining) else defining
        method = getattr(super(defining, owner), name, None)
        return ["bound", line, None, self._tree.constant(method, line), ["local", line, self_name]]

    def _enclosing(self) -> dict[str, Any]:
        cells = zip(self._function.__code__.co_freevars, self._function.__closure__ or (), strict=True)
        return {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}

    def _outside(self, node: ast.expr) -> Any:
        """Returns what a constant, a name from outside the function, or a part of one stands for."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self._locals:
                scopes = self._enclosing(), self._function.__globals__, vars(builtins)
                return next((scope[name] for scope in scopes if name in scope), _UNKNOWN)
            case ast.Attribute(of, name) if (whole := self._outside(of)) is not _UNKNOWN:
                return getattr(whole, name, _UNKNOWN)
            case ast.Subscript(of, ast.Constant(key)) if isinstance(whole := self._outside(of), Mapping):
                return whole.get(key, _UNKNOWN)
        return _UNKNOWN


def _assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names = []
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif not isinstance(node, ast.comprehension):
            names += _assigned(ast.iter_child_nodes(node))
    return names
