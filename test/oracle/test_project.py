"""The shape of the repository: its layers, generated pages and links."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]

CORE = {"Support", "IR"}
#: What each layer may include besides itself. The longest matching name is a file's layer.
LAYERS = {
    "Support": set(),
    "IR": {"Support"},
    "IR/Metadata": CORE,
    "IR/Specs": CORE,
    "IR/Dialects": {*CORE, "IR/Specs"},
    "Readers": CORE,
    "Writers": CORE,
    "Passes": {*CORE, "IR/Specs", "IR/Dialects"},
}


def layer_of(path):
    return max((layer for layer in LAYERS if f"{path}".startswith(f"{layer}/")), key=len)


def test_layers_include_only_those_beneath_them():
    checked, wrong = 0, []
    for base in ROOT / "lib", ROOT / "include/modelgraph":
        for file in [*base.rglob("*.cpp"), *base.rglob("*.h")]:
            own = layer_of(file.relative_to(base))
            for header in re.findall(r'#include "((?:modelgraph/|\.\./)[^"]+)"', file.read_text()):
                checked += 1
                if ".." in header or layer_of(header.removeprefix("modelgraph/")) not in {
                    own,
                    *LAYERS[own],
                }:
                    wrong.append(f"{file} includes {header}")
    assert checked > 100
    assert wrong == []


def test_operator_page_is_current(tools):
    command = [tools.bin.parent / "libexec/mg-tblgen", "--docs", "-I", ROOT / "schemas", "-o", "-"]
    page = subprocess.check_output([*command, *ROOT.glob("metadata/*/*.yaml")], text=True)
    assert page == (ROOT / "docs/operators.md").read_text(), "run make docs"
    assert "it has no lowering" not in page, "give the reason under `unsupported`"


def test_links_lead_to_files():
    links = [
        (page, link)
        for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
        for link in re.findall(r"\]\((?!https:|#)([^)#\s]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
