"""Rewrites a module's tree so that each operation reports to a site. The original tree serves as the plain copies."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from . import calls, devices, guards, origins, sites
from .library_calls import Written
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
UNTOUCHED_FIELDS = ("annotation", "returns", "decorator_list", "bases", "pattern", "type_params")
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
        self.is_in_index = False
        self.variables: dict[str, guards.Variable] | None = None  # those that the innermost loop assigns
        self.statement_line = 0
        self.less_one: Sequence[ast.AST] = ()  # the sides of the latest subtraction of which one is 1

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

    def through(self, function: Any, node: Any) -> Any:
        return self.call(function, node, node)

    def step(self, start: Any, place: Any, *operands: Any) -> Any:
        """start(*operands)()"""
        self.operations += 1
        return at(ast.Call(self.call(start, place, *operands), [], []), place)

    def wholes(self, sides: Sequence[Any]) -> list[Any]:
        """The arrays that two sides are elements of, if both have plain names."""
        names = [self.module.array_of(side) for side in sides]
        return names if len(names) == 2 and all(names) else []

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

    def unchanged(self, node: Any) -> Any:
        return node

    visit_Name = visit_Constant = visit_arguments = visit_TypeAlias = visit_Delete = visit_Interpolation = unchanged

    # Blocks

    def guarded_block(self, guard: guards.Guard, body: list[Any], variables: Any) -> list[Any]:
        outer = self.operations, self.variables
        self.operations, self.variables = 0, variables
        instrumented = self.statements(body)
        guard.set_size(self.operations)
        is_loop = variables is not None  # each run of the block around a loop wakes it
        self.operations, self.variables = outer[0] + is_loop * guards.RUNS_AFTER_WAKING * self.operations, outer[1]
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
            items = (
                self.through(guards.with_marked_items, self.guarded_expression(guard, loop.iter)) if loops else first
            )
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
        value = self.visit(node.value)
        if len(node.targets) > 1:
            return changed(node, value=value)
        if isinstance(target, ast.Tuple | ast.List):
            if not isinstance(value, ast.Tuple):
                value = self.through(guards.with_marked_items, value)
            elif len(value.elts) == len(target.elts) and not any(isinstance(e, ast.Starred) for e in value.elts):
                value = changed(value, elts=list(map(self.assigned, target.elts, value.elts)))
        elif isinstance(target, ast.Subscript):
            start = sites.Store(self.module, node).start
            return at(ast.Expr(self.step(start, target, value, self.visit(target.value), self.key(target))), node)
        return changed(node, value=self.assigned(target, value))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target, value = node.target, self.visit(node.value)
        site = sites.Update(self.module, node, OPERATORS[type(node.op)])
        if isinstance(target, ast.Name):
            result = self.step(site.start, node, changed(target, ctx=LOAD), value)
            return at(ast.Assign([target], self.assigned(target, result)), node)
        if isinstance(target, ast.Subscript):
            key = self.key(target)
        elif not target.attr.startswith("__"):  # the compiler would rename it
            key = at(ast.Constant(target.attr), target)
        else:
            return changed(node, value=value)
        start = at(ast.Call(self.step(site.fetch, target, self.visit(target.value), key), [value], []), node)
        return at(ast.Expr(at(ast.Call(start, [], []), node)), node)

    # Expressions

    def key(self, node: ast.Subscript) -> Any:
        outer, self.is_in_index = self.is_in_index, True
        key = self.visit(node.slice)
        self.is_in_index = outer
        return key

    def visit_Slice(self, node: ast.Slice) -> Any:
        parts = (self.visit(each) or at(ast.Constant(None), node) for each in (node.lower, node.upper, node.step))
        return self.call(slice, node, *parts)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if not isinstance(node.ctx, ast.Load):
            return node
        return self.step(sites.PART.start_item, node, self.visit(node.value), self.key(node))

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if (
            node.attr == "resize"
        ):  # NumPy refuses this to an array with a weak reference, so the plain copy drops it too
            node.value = self.through(origins.unmark, node.value)
            return node
        value = self.visit(node.value)
        if node.attr in ("ctypes", "__array_interface__"):
            value = self.through(devices.note_address, value)
        if node.attr in NUMERIC_ATTRIBUTES and isinstance(node.ctx, ast.Load):
            return self.step(sites.PART.start_attribute, node, value, at(ast.Constant(node.attr), node))
        return changed(node, value=value)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        if is_constant(node):
            return node
        sides, name = (node.left, node.right), OPERATORS[type(node.op)]
        site = sites.Operator(self.module, node, name, sides, self.is_in_index, self.statement_line)
        if site.meeting:
            site.meeting.is_less_one = node in self.less_one
        if name == "sub" and any(isinstance(each, ast.Constant) and each.value == 1 for each in sides):
            self.less_one = sides
        return self.step(site.start, node, *map(self.visit, sides), *self.wholes(sides if site.meeting else ()))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if is_constant(node) or type(node.op) not in OPERATORS:
            return self.visit_children(node)
        site = sites.Operator(self.module, node, OPERATORS[type(node.op)], (node.operand,), self.is_in_index)
        return self.step(site.start_unary, node, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> Any:
        if len(node.ops) > 1 or type(node.ops[0]) not in OPERATORS:
            return self.visit_children(node)
        sides = (node.left, node.comparators[0])
        site = sites.Comparison(self.module, node, OPERATORS[type(node.ops[0])], sides)
        return self.step(site.start, node, *map(self.visit, sides), *self.wholes(sides))

    def field(self, node: Any, position: int) -> Any:
        if not isinstance(node, ast.FormattedValue):
            return node
        self.operations += 1
        site = sites.Field(self.module, node, self.statement_line, position)
        return changed(node, value=self.through(site.show, self.visit(node.value)))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return changed(node, values=[self.field(each, position) for position, each in enumerate(node.values)])

    def argument(self, site: calls.Call, node: Any) -> Any:
        if isinstance(node, ast.Starred):
            return changed(node, value=self.through(guards.with_marked_items, self.visit(node.value)))
        if isinstance(node, ast.keyword):
            return changed(node, value=self.argument(site, node.value))
        return node if is_constant(node) else self.through(site.pass_argument, self.visit(node))

    def visit_Call(self, node: ast.Call) -> Any:
        site = calls.Call(Written(self.module, node, self.is_in_index, self.statement_line))
        callee = self.through(site.choose, self.visit(node.func))
        call = changed(
            node,
            func=callee,
            args=[self.argument(site, each) for each in node.args],
            keywords=[self.argument(site, each) for each in node.keywords],
        )
        if isinstance(node.func, ast.Attribute) and node.func.end_lineno != node.lineno:
            # Python places the call of a method at the method's name.
            call.lineno = node.func.end_lineno
            call.col_offset = max((node.func.end_col_offset or 0) - len(node.func.attr), 0)
        return self.step(site.run, call, call, *self.wholes(site.written.nodes[:2]))
