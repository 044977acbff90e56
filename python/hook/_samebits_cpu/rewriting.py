"""Rewrites a module's tree so that each operation reports to a site. The original tree serves as the plain copies."""

import ast
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from . import calls, devices, guards, operands, origins, sites
from .source import Module, changed

OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
NUMERIC_ATTRIBUTES = ("real", "imag", "value", "values")
UNTOUCHED_FIELDS = ("annotation", "returns", "decorator_list", "bases", "pattern", "format_spec", "type_params")
LOAD, STORE = ast.Load(), ast.Store()


def at(new: Any, old: Any) -> Any:
    new.lineno, new.col_offset = old.lineno, old.col_offset
    new.end_lineno, new.end_col_offset = old.end_lineno, old.end_col_offset
    return new


def is_constant(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return is_constant(node.left) and is_constant(node.right)
    return is_constant(node.operand) if isinstance(node, ast.UnaryOp) else isinstance(node, ast.Constant)


def statement_lists(node: Any) -> Iterator[list[Any]]:
    """Those of a compound statement that are in the same scope as it."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            yield from (getattr(part, field) for field in ("body", "orelse", "finalbody") if hasattr(part, field))


def take_declarations(body: list[Any]) -> list[Any]:
    """Removes `global` and `nonlocal`, which may not appear in two copies of a block, and returns them."""
    taken = []
    for index, node in enumerate(body):
        if isinstance(node, ast.Global | ast.Nonlocal):
            taken.append(node)
            body[index] = at(ast.Pass(), node)
        for inner in statement_lists(node):
            taken += take_declarations(inner)
    return taken


class Rewriter:
    def __init__(self, file: str, ambiguous: set[tuple[str, int]]) -> None:
        self.module = Module(file)
        self.ambiguous = ambiguous  # functions that share a name and a line, and whose originals cannot be told apart
        self.objects: dict[str, Any] = {}  # by the strings that stand for them in the tree
        self.operations = 0  # in the block being rewritten
        self.suspensions = 0  # `yield` and `await`, so far
        self.is_in_index = False
        self.variables: dict[str, guards.Variable] | None = None  # those that the innermost loop assigns
        self.statement_line = 0

    def rewrite(self, tree: Any) -> Any:
        return changed(tree, body=self.statements(tree.body))

    # Building nodes

    def constant(self, value: Any, place: Any) -> Any:
        name = f"\0samebits {id(value)}"
        self.objects[name] = value
        return at(ast.Constant(name), place)

    def call(self, function: Any, place: Any, *arguments: Any) -> Any:
        return at(ast.Call(self.constant(function, place), list(arguments), []), place)

    def call_statement(self, function: Any, place: Any, *arguments: Any) -> Any:
        return at(ast.Expr(self.call(function, place, *arguments)), place)

    def kept(self, node: Any, keep: Any = operands.keep) -> Any:
        return self.call(keep, node, node)

    def finished(self, site: sites.Site, node: Any, operation: Any, sides: Sequence[Any] = ()) -> Any:
        """Where two sides are elements of arrays that have plain names, the site is given those arrays too."""
        self.operations += 1
        wholes = [self.module.array_of(side) for side in sides]
        given = wholes if len(wholes) == 2 and all(wholes) else []
        return self.call(site.finish, node, self.call(operands.begin, node), operation, *given)

    def is_awake(self, guard: guards.Guard, place: Any) -> Any:
        return at(ast.Attribute(self.constant(guard, place), "is_awake", LOAD), place)

    def is_chosen(self, guard: guards.Guard, place: Any) -> Any:
        return at(ast.BoolOp(ast.And(), [self.is_awake(guard, place), self.call(guard.count_run, place)]), place)

    # Walking

    def visit(self, node: Any) -> Any:
        if type(node) is list:
            return self.statements(node) if node and isinstance(node[0], ast.stmt) else [self.visit(n) for n in node]
        method = getattr(self, "visit_" + type(node).__name__, None)
        if method:
            return method(node)
        return self.visit_children(node) if isinstance(node, ast.AST) and node._fields else node

    def visit_children(self, node: Any) -> Any:
        fields = (field for field in node._fields if field not in UNTOUCHED_FIELDS and hasattr(node, field))
        return changed(node, **{field: self.visit(getattr(node, field)) for field in fields})

    def statements(self, body: list[Any]) -> list[Any]:
        rewritten = []
        for node in body:
            self.statement_line = node.lineno
            new = self.visit(node)
            rewritten += new if type(new) is list else [new]
        return rewritten

    def visit_operands(self, *nodes: Any) -> tuple[list[Any], bool]:
        """Also says whether they can be kept: other code runs while a frame is suspended, and would take them."""
        before = self.suspensions
        return [self.visit(node) for node in nodes], self.suspensions == before

    def unchanged(self, node: Any) -> Any:
        return node

    visit_Name = visit_Constant = visit_arguments = visit_TypeAlias = visit_Delete = visit_Interpolation = unchanged

    def visit_Yield(self, node: Any) -> Any:
        self.suspensions += 1
        return self.visit_children(node)

    visit_YieldFrom = visit_Await = visit_Yield

    # Blocks

    def guarded_block(self, guard: guards.Guard, body: list[Any], variables: Any) -> list[Any]:
        outer = self.operations, self.variables
        self.operations, self.variables = 0, variables
        instrumented = self.statements(body)
        guard.set_size(self.operations)
        self.operations, self.variables = outer
        return [at(ast.If(self.is_chosen(guard, body[0]), instrumented, body), body[0])]

    def guarded_expression(self, guard: guards.Guard, node: Any) -> Any:
        before = self.operations
        instrumented = self.visit(node)
        if self.operations == before:
            return instrumented
        return at(ast.IfExp(self.is_chosen(guard, node), instrumented, node), node)

    def visit_FunctionDef(self, node: Any) -> Any:
        start = int(ast.get_docstring(node, clean=False) is not None)
        first_line = min(each.lineno for each in (node, *node.decorator_list))
        if len(node.body) == start or (node.name, first_line) in self.ambiguous:
            return node
        declarations = take_declarations(node.body)
        head, body = node.body[:start] + declarations, node.body[start:]
        node.body = head + body
        return changed(node, body=head + self.guarded_block(guards.Guard(), body, None))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        """Only its methods are rewritten: a metaclass sees every name that its body reads and writes."""
        methods = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
        return changed(node, body=[self.visit(each) if isinstance(each, methods) else each for each in node.body])

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        if ("<lambda>", node.lineno) in self.ambiguous:
            return node
        guard, before = guards.Guard(), self.operations
        body = self.guarded_expression(guard, node.body)
        guard.set_size(self.operations - before)
        return changed(node, body=body)

    def visit_ListComp(self, node: Any) -> Any:
        guard = guards.Guard()
        loops: list[ast.comprehension] = []
        first = self.call(guard.enter, node.generators[0].iter, self.visit(node.generators[0].iter))
        before = self.operations
        for loop in node.generators:
            self.suspensions += loop.is_async
            items = self.kept(self.guarded_expression(guard, loop.iter), guards.with_marked_items) if loops else first
            loops.append(changed(loop, iter=items, ifs=[self.guarded_expression(guard, test) for test in loop.ifs]))
        fields = ("key", "value") if isinstance(node, ast.DictComp) else ("elt",)
        results = {field: self.guarded_expression(guard, getattr(node, field)) for field in fields}
        guard.set_size(self.operations - before)
        return changed(node, generators=loops, **results)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def restoring(self, name: str, variable: guards.Variable, place: Any) -> Any:
        """if variable.restore(name): name = variable.marked(name), unless the loop left it unbound."""
        value = at(ast.Name(name, LOAD), place)
        assignment = at(ast.Assign([at(ast.Name(name, STORE), place)], self.call(variable.marked, place, value)), place)
        assignment = at(ast.If(self.call(variable.restore, place, value), [assignment], []), place)
        unbound = at(ast.ExceptHandler(self.constant(NameError, place), None, [at(ast.Pass(), place)]), place)
        return at(ast.Try([assignment], [unbound], [], []), place)

    def visit_For(self, node: Any) -> Any:
        guard = guards.Guard()
        variables: dict[str, guards.Variable] = {}
        if isinstance(node, ast.While):
            before = [self.call_statement(guard.wake, node)]
            test = at(ast.IfExp(self.is_awake(guard, node.test), self.visit(node.test), node.test), node.test)
            header = {"test": node.test if is_constant(node.test) else test}
        else:
            before, header = [], {"iter": self.call(guard.enter, node.iter, self.visit(node.iter))}
        body = self.guarded_block(guard, node.body, variables)
        if self.variables is not None:
            self.variables.update(variables)
        loop = changed(node, body=body, orelse=self.statements(node.orelse), **header)
        return [*before, loop, *(self.restoring(name, variable, node) for name, variable in variables.items())]

    visit_While = visit_For

    # Assignments

    def assigned(self, target: Any, value: Any) -> Any:
        if self.variables is None or not isinstance(target, ast.Name) or target.id.startswith("@"):
            return value
        return self.call(self.variables.setdefault(target.id, guards.Variable()).assigned, value, value)

    def visit_Assign(self, node: ast.Assign) -> Any:
        target = node.targets[0]
        if isinstance(target, ast.Name) and target.id.startswith("@"):
            if target.id.startswith("@py_format"):  # pytest's message
                return node
            self.module.note_temporary(target.id, node.value)
        (value,), can_keep = self.visit_operands(node.value)
        if len(node.targets) > 1:
            return changed(node, value=value)
        if isinstance(target, ast.Tuple | ast.List):
            if not isinstance(value, ast.Tuple):
                value = self.kept(value, guards.with_marked_items)
            elif len(value.elts) == len(target.elts) and not any(isinstance(e, ast.Starred) for e in value.elts):
                value = changed(value, elts=list(map(self.assigned, target.elts, value.elts)))
        elif isinstance(target, ast.Subscript):
            (container, key), can_keep_target = self.visit_operands(target.value, target.slice)
            if can_keep and can_keep_target:
                site = sites.Store(self.module, node)
                ordered = self.call(site.order, node, value, container, self.key(key, target))
                store = self.call(operator.setitem, target, at(ast.Starred(ordered, LOAD), node))
                return at(ast.Expr(self.finished(site, node, store)), node)
        return changed(node, value=self.assigned(target, value))

    def key(self, index: Any, place: Any) -> Any:
        """An index as an ordinary expression."""
        if isinstance(index, ast.Slice):
            parts = (each or at(ast.Constant(None), place) for each in (index.lower, index.upper, index.step))
            return self.call(slice, place, *parts)
        return changed(index, elts=[self.key(e, place) for e in index.elts]) if isinstance(index, ast.Tuple) else index

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target, name = node.target, OPERATORS[type(node.op)]
        parts = [] if isinstance(target, ast.Name) else [target.value]
        parts += [target.slice] if isinstance(target, ast.Subscript) else []
        (value, *parts), can_keep = self.visit_operands(node.value, *parts)
        if not can_keep or (isinstance(target, ast.Attribute) and target.attr.startswith("__")):
            return changed(node, value=value)

        site = sites.Update(self.module, node, name, (target, node.value))
        update = getattr(operator, "i" + name.rstrip("_"))
        value = self.kept(value, site.keep_last)
        if isinstance(target, ast.Name):
            result = self.finished(site, node, self.call(update, node, self.kept(changed(target, ctx=LOAD)), value))
            return at(ast.Assign([target], self.assigned(target, result)), node)
        if isinstance(target, ast.Subscript):
            get, put, key = operator.getitem, operator.setitem, self.key(parts[1], target)
        else:
            get, put, key = getattr, setattr, at(ast.Constant(target.attr), target)  # type: ignore[assignment]
        held = at(ast.Starred(self.call(operands.current, target), LOAD), target)
        old = self.call(get, target, held)
        new = self.call(site.finish_in_container, node, self.call(update, node, self.kept(old), value))
        self.operations += 1
        start = self.call(operands.begin_with, node, parts[0], key)
        return self.call_statement(operands.end, node, start, self.call(put, target, held, new))

    # Expressions

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if is_constant(node):
            return node
        (left, right), can_keep = self.visit_operands(node.left, node.right)
        if not can_keep:
            return changed(node, left=left, right=right)
        sides, name = (node.left, node.right), OPERATORS[type(node.op)]
        site = sites.Operator(self.module, node, name, sides, self.is_in_index, self.statement_line)
        operation = changed(node, left=self.kept(left), right=self.kept(right))
        return self.finished(site, node, operation, sides if name in ("sub", "truediv") else ())

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        (operand,), can_keep = self.visit_operands(node.operand)
        if is_constant(node) or not can_keep or type(node.op) not in OPERATORS:
            return changed(node, operand=operand)
        site = sites.Operator(self.module, node, OPERATORS[type(node.op)], (node.operand,), self.is_in_index)
        return self.finished(site, node, changed(node, operand=self.kept(operand)))

    def visit_Compare(self, node: ast.Compare) -> Any:
        (left, *others), can_keep = self.visit_operands(node.left, *node.comparators)
        if not can_keep or len(others) > 1 or type(node.ops[0]) not in OPERATORS:
            return changed(node, left=left, comparators=others)
        sides = (node.left, node.comparators[0])
        site = sites.Comparison(self.module, node, OPERATORS[type(node.ops[0])], sides)
        operation = changed(node, left=self.kept(left), comparators=[self.kept(others[0])])
        return self.finished(site, node, operation, sides)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if not isinstance(node.ctx, ast.Load):
            return node
        (container,), can_keep = self.visit_operands(node.value)
        outer, self.is_in_index = self.is_in_index, True
        (index,), can_keep_index = self.visit_operands(node.slice)
        self.is_in_index = outer
        if not (can_keep and can_keep_index):
            return changed(node, value=container, slice=index)
        return self.finished(sites.PART, node, changed(node, value=self.kept(container), slice=index))

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if (
            node.attr == "resize"
        ):  # NumPy refuses this to an array with a weak reference, so the plain copy drops it too
            node.value = self.kept(node.value, origins.unmark)
            return node
        (value,), can_keep = self.visit_operands(node.value)
        if node.attr == "ctypes" or node.attr == "__array_interface__":
            value = self.kept(value, devices.note_address)
        if node.attr not in NUMERIC_ATTRIBUTES or not can_keep or not isinstance(node.ctx, ast.Load):
            return changed(node, value=value)
        return self.finished(sites.PART, node, changed(node, value=self.kept(value)))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        site = sites.Field(self.module, node, self.statement_line)
        self.operations += 1
        return changed(node, value=self.kept(self.visit(node.value), site.show))

    def visit_Call(self, node: ast.Call) -> Any:
        written = [*node.args, *node.keywords]
        nodes = [each.value if isinstance(each, ast.Starred | ast.keyword) else each for each in written]
        (callee, *values), can_keep = self.visit_operands(node.func, *nodes)
        site = calls.Call(self.module, node, nodes, self.is_in_index, self.statement_line)
        if can_keep:
            callee = self.kept(callee, operands.keep if values else site.keep_last)
            keepers = [*([site.keep] * len(values))[1:], site.keep_last]
            values = list(map(self.kept, values, keepers))
        arguments = [
            changed(old, value=new) if isinstance(old, ast.Starred | ast.keyword) else new
            for old, new in zip(written, values, strict=True)
        ]
        call = changed(node, func=callee, args=arguments[: len(node.args)], keywords=arguments[len(node.args) :])
        if not can_keep:
            return call
        if isinstance(node.func, ast.Attribute) and node.func.end_lineno != node.lineno:
            # Python places the call of a method at the method's name.
            call.lineno = node.func.end_lineno
            call.col_offset = max((node.func.end_col_offset or 0) - len(node.func.attr), 0)
        return self.finished(site, node, call, nodes[:2])
