"""Each layer imports only those below it, and `import chatcodec` stays bare."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import chatcodec

PACKAGE = Path(chatcodec.__file__).parent
# From the bottom up. Names that share a layer may not import each other.
LAYERS = [
    {"errors", "vocabulary", "_extras", "_json", "_format_names"},
    {"_json_schema"},
    {"_syntax", "declarations"},
    {"_native", "_pure"},
    {"_backend"},
    {"message"},
    {"history"},
    {"framing"},
    {"formats"},
    {"codec"},
    {"exchange"},
    {"files"},
    {"conversion"},
    {"__init__", "reference"},
    {"arrow", "langgraph", "processor", "store", "testing"},
    {"agents", "langchain"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
# The standard library also loads two modules that it does not list.
STANDARD = sys.stdlib_module_names | {"__mp_main__", "_missing_stdlib_info"}
# Every other optional package goes through `require`, whose error names the extra.
THIRD_PARTY = {
    "_native.pyi": {"typing_extensions"},
    "cli/terminal.py": {"rich"},
    "history/pydantic_field.py": {"pydantic_core"},
    "langchain.py": {"langchain_core"},
    "langgraph.py": {"langgraph"},
    "message/pydantic_field.py": {"pydantic_core"},
    "processor/validation.py": {"pydantic", "pydantic_core"},
    "testing/strategies.py": {"hypothesis"},
}


@pytest.fixture(scope="module")
def imports():
    """The dotted names that each file imports, those in functions and for typing included."""
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
    return {file.relative_to(PACKAGE).as_posix(): list(imported_by(file)) for file in files}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import, which these tests cannot place"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_of(file):
    return ".".join(("chatcodec", *Path(file).with_suffix("").parts)).removesuffix(".__init__")


def layer_of_file(file):
    return Path(file).parts[0].partition(".")[0]


def layer_of_name(name):
    """`chatcodec.loads` belongs to `__init__`, and `chatcodec.files.load` to `files`."""
    second = [*name.split("."), "__init__"][1]
    return second if second in HEIGHT else "__init__"


def loaded_by(statement):
    program = f"import sys; old = set(sys.modules); {statement}; print(*sys.modules.keys() - old)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def third_party(names):
    return {name.partition(".")[0] for name in names} - STANDARD - {"chatcodec"}


@pytest.mark.one_backend
def test_every_module_has_a_layer(imports):
    assert {layer_of_file(file) for file in imports} == HEIGHT.keys()


@pytest.mark.one_backend
def test_imports_point_down(imports):
    upward = [
        f"{file} imports {name}"
        for file, names in imports.items()
        for name in names
        if name.partition(".")[0] == "chatcodec"
        and layer_of_name(name) != layer_of_file(file)
        and HEIGHT[layer_of_name(name)] >= HEIGHT[layer_of_file(file)]
    ]
    assert upward == []


@pytest.mark.one_backend
def test_no_imports_form_a_circle(imports):
    modules = {module_of(file): names for file, names in imports.items()}
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in names}
        for module, names in modules.items()
    }
    TopologicalSorter(graph).prepare()


@pytest.mark.one_backend
@pytest.mark.parametrize(
    ("importers", "barred"),
    [
        (("framing/", "formats/", "codec/", "files/", "conversion/"), ("_pure", "_native")),
        (("framing/",), ("message", "history")),
        (("formats/",), ("framing",)),
        (("formats/shared/",), ("formats.providers", "formats.frameworks")),
        (("formats/providers/",), ("formats.frameworks",)),
        (("framing/", "formats/"), ("_backend.backend",)),
    ],
)
def test_some_layers_keep_apart(imports, importers, barred):
    found = [
        f"{file} imports {name}"
        for file, names in imports.items()
        for name in names
        if file.startswith(importers) and name.removeprefix("chatcodec.").startswith(barred)
    ]
    assert found == []


@pytest.mark.one_backend
def test_only_a_few_files_import_third_party_packages(imports):
    found = {file: third_party(names) for file, names in imports.items()}
    assert {file: names for file, names in found.items() if names} == THIRD_PARTY


def test_importing_the_package_loads_no_third_party_package_and_no_optional_layer():
    loaded = loaded_by("import chatcodec")
    assert third_party(loaded) == set()
    layers = {layer_of_name(name) for name in loaded if name.startswith("chatcodec.")}
    assert "message" in layers
    assert "declarations" not in layers
    assert all(HEIGHT[layer] <= HEIGHT["history"] for layer in layers - {"codec"})


@pytest.mark.one_backend
@pytest.mark.parametrize("module", ["", ".arrow", ".cli", ".processor", ".reference", ".store"])
def test_public_names_load_no_third_party_package_until_they_are_used(module):
    loaded = loaded_by(f"from chatcodec{module} import *")
    assert third_party(loaded) == set()
