"""The manual and the plugins' documentation name what the code has."""

import re
from importlib import import_module

import pytest
import yaml

from plugins.doc_fragments._site import ModuleDocFragment
from plugins.module_utils._checks.table import CHECKS
from plugins.module_utils._entrypoints.info_module import build_argument_spec
from tests.lab.install import ROOT
from tools.generate_reasons import list_reason_enums, render_reason_tables
from tools.generate_reference import generate_files

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("roles/*/README.md")),
]
# These need a rollout or the host's variables, so only the roles run them.
CHECKS_WITHOUT_MODULE = {"release", "rules"}
MODULE_NAMES = sorted(f"{name}_info" for name in {"site", *CHECKS} - CHECKS_WITHOUT_MODULE)


def test_the_generated_files_are_current():
    assert [path.name for path, text in generate_files().items() if path.read_text() != text] == [], "run `make docs`"


def test_every_check_has_its_module():
    routing = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())
    for directory in ("modules", "action"):
        assert sorted(path.stem for path in ROOT.glob(f"plugins/{directory}/*_info.py")) == MODULE_NAMES
    assert sorted(routing["action_groups"]["info"]) == MODULE_NAMES


@pytest.mark.parametrize("name", MODULE_NAMES)
def test_a_module_documents_exactly_its_argument_spec(name):
    module = import_module(f"plugins.modules.{name}")
    fragments = [
        item.rpartition(".")[2] for item in yaml.safe_load(module.DOCUMENTATION)["extends_documentation_fragment"]
    ]
    texts = [getattr(ModuleDocFragment, fragment.upper()) for fragment in fragments if fragment != "_site"]
    documented = {option for text in texts for option in yaml.safe_load(text)["options"]}
    arguments = build_argument_spec(module.CHECK_NAME)
    assert documented == arguments.keys()
    assert arguments["kubeconfig"]["no_log"] is True


def test_the_reason_index_has_every_enum_and_needs_a_page_for_each_reason(tmp_path):
    sources = "".join(path.read_text() for path in ROOT.glob("plugins/**/*.py"))
    assert sorted(re.findall(r"class (\w+)\(Reason\)", sources)) == [enum.__name__ for enum in list_reason_enums()]
    with pytest.raises(LookupError, match="explains the reason"):
        render_reason_tables(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_have_targets(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
