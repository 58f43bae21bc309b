"""Records every undefined variable that one of the project's templates looks up.

`string_if_invalid` does not apply in `{% if %}` or `{% for %}`, and the operators of `{% if %}` catch every exception.
So a failed lookup is appended to a log file and rendering continues unchanged. The `fail_on_undefined_variables`
fixture reads that file after each test.

A template may rely on these:

- An attribute of `None`, and an index past the end of a sequence, are empty. Neither hides a wrong name.
- An optional key of a mapping is read with `mapping|get_item:"key"`.

Everything else must be defined: a view passes every context variable, and an `{% include %}` every parameter.
"""

import os
from pathlib import Path

from django.template.base import Parser, Variable, VariableDoesNotExist

ROOT = Path(__file__).resolve().parents[2]
PROJECT_DIRECTORIES = [ROOT / name for name in ("templates", "support_agent", "approvals")]
LOG_PATH_VARIABLE = "TEST_UNDEFINED_VARIABLES_LOG"


class StrictVariable(Variable):
    def __init__(self, expression, template_path, log_path):
        super().__init__(expression)
        self.template_path, self.log_path = template_path, log_path

    def resolve(self, context):
        try:
            return super().resolve(context)
        except VariableDoesNotExist as error:
            key, container = error.params
            if container is not None and not (key.isdigit() and isinstance(container, list | tuple)):
                self.record_failure(f"{type(container).__name__} has no {key!r}")
            raise
        except AttributeError as error:  # raised inside a property or a method
            self.record_failure(error)
            raise

    def record_failure(self, cause):
        with self.log_path.open("a", encoding="utf-8") as log:
            log.write(f"{self.template_path}: {self.var}: {cause}\n")


def install_lookup_check(log_path):
    """Patches the template parser. It affects only the templates that are compiled after this call."""
    compile_filter = Parser.compile_filter

    def compile_strict_filter(parser, token):
        expression = compile_filter(parser, token)
        path = Path(parser.origin.name if parser.origin else "")
        if not any(map(path.is_relative_to, PROJECT_DIRECTORIES)):
            return expression

        def make_strict(value):
            if isinstance(value, Variable):
                return StrictVariable(value.var, path.relative_to(ROOT), log_path)
            return value

        expression.var = make_strict(expression.var)
        for _, arguments in expression.filters:
            arguments[:] = [(is_variable, make_strict(argument)) for is_variable, argument in arguments]
        return expression

    Parser.compile_filter = compile_strict_filter


def build_subprocess_environment(log_path):
    """Returns the environment variables that make a Python subprocess call `install_lookup_check(log_path)`."""
    search_path = [Path(__file__).with_name("subprocess_site"), ROOT]
    return {"PYTHONPATH": os.pathsep.join(map(str, search_path)), LOG_PATH_VARIABLE: str(log_path)}


def consume_failures(log_path):
    """Returns the distinct failed lookups in `log_path`, and truncates the file."""
    failures = sorted(set(log_path.read_text(encoding="utf-8").splitlines()))
    log_path.write_text("")
    return failures
