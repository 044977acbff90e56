"""Gives the CUDA C that cupyx.jit writes the lines of the Python that it came from."""

import ast
import json
from pathlib import Path
from typing import Any


def directive(file: str, line: int) -> str:
    return f"#line {line} {json.dumps(file, ensure_ascii=False)}"


def patch(compiler: Any) -> None:
    parse, write_function, write_statement = (
        compiler._parse_function_object,
        compiler._transpile_function,
        compiler._transpile_stmt,
    )

    def parse_with_lines(function: Any) -> Any:
        """CuPy parses a function's own text, in which lines count from 1. A lambda's statement has no line at all."""
        tree, source = parse(function)
        code = function.__code__
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt):
                line = code.co_firstlineno + getattr(node, "lineno", 1) - 1
                vars(node)["directive"] = directive(str(Path(code.co_filename).absolute()), line)
        return tree, source

    def write_function_with_lines(tree: Any, *arguments: Any, **options: Any) -> Any:
        code, environment = write_function(tree, *arguments, **options)
        return f"{tree.directive}\n{code}\n{directive(compiler.__file__, 1)}", environment

    def write_statement_with_lines(statement: Any, *arguments: Any) -> Any:
        pieces = write_statement(statement, *arguments)
        return [each for piece in pieces for each in (getattr(statement, "directive", ""), piece)]

    compiler._parse_function_object = parse_with_lines
    compiler._transpile_function = write_function_with_lines
    compiler._transpile_stmt = write_statement_with_lines
