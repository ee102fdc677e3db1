"""pyproject.toml declares what the code imports, so that no import relies on another package's needs."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
# The settings name three of these. openpyxl parses with defusedxml if it is there, and zoneinfo reads tzdata.
USED_WITHOUT_AN_IMPORT = {"django-csp", "psycopg", "whitenoise", "defusedxml", "tzdata"}
# Several distributions share the first part of these names.
IN_SHARED_NAMESPACES = {
    "backports": "backports-zstd",
    "google.protobuf": "protobuf",
    "google.rpc": "googleapis-common-protos",
    "opentelemetry.exporter.otlp.proto.common": "opentelemetry-exporter-otlp-proto-common",
    "opentelemetry.propagate": "opentelemetry-api",
    "opentelemetry.proto": "opentelemetry-proto",
    "opentelemetry.sdk": "opentelemetry-sdk",
    "opentelemetry.trace": "opentelemetry-api",
}
# `compression` is in the standard library from Python 3.14.
NOT_DEPENDENCIES = {*sys.stdlib_module_names, "compression", "apps", "auditor", "docs", "tests"}

distributions_by_package = cache(packages_distributions)


def distributions_of(module):
    for prefix, distribution in IN_SHARED_NAMESPACES.items():
        if f"{module}.".startswith(f"{prefix}."):
            return [distribution]
    package = module.partition(".")[0]
    return [] if package in NOT_DEPENDENCIES else distributions_by_package().get(package, [package])


def names(requirements):
    return {re.match(r"[\w.-]+", text)[0].lower().replace("_", "-") for text in requirements}


def statements_in(node):
    """`ast.walk` would also visit every expression, where no import can stand."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, []):
            yield statement
            yield from statements_in(statement)


@cache
def imported_in(*folders):
    """The distributions that these folders import. One that is not installed goes by its module's name."""
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in statements_in(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                # Only pytest loads its plug-in, so it is there whenever the plug-in imports it.
                given = {"pytest"} if path.parent == ROOT / "auditor/pytest_plugin" else set()
                modules |= {alias.name for alias in node.names} - given
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    return names(name for module in modules for name in distributions_of(module))


REQUIRED = names(PYPROJECT["project"]["dependencies"])
OPTIONAL = set().union(*map(names, PYPROJECT["project"]["optional-dependencies"].values()))
FOR_DEVELOPMENT = names(PYPROJECT["dependency-groups"]["dev"])


def test_the_source_imports_only_what_is_declared():
    assert imported_in("apps", "auditor") - REQUIRED - OPTIONAL == set()


def test_the_tests_import_only_what_is_declared():
    assert imported_in("tests") - REQUIRED - OPTIONAL - FOR_DEVELOPMENT == set()


def test_every_dependency_is_used():
    assert (REQUIRED | OPTIONAL) - imported_in("apps", "auditor") == USED_WITHOUT_AN_IMPORT
