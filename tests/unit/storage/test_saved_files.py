"""Manifests, dumps and snapshots as editors and shells save them, and past the stated limits."""

import gzip
import json
import resource
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._common.errors import InputError
from plugins.module_utils._model.options import Options
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.documents import load_documents, read_documents
from plugins.plugin_utils._storage.snapshots import load_saved_site
from tests.lab.install import ROOT
from tests.support import objects

DOCUMENTS = [objects.build_node("edge-1"), objects.build_pod("web", "1", node="edge-1", labels={"owner": "é"})]
AS_YAML = yaml.safe_dump_all(DOCUMENTS, allow_unicode=True)
AS_JSON = "\n".join(json.dumps(each, ensure_ascii=False, indent=1) for each in DOCUMENTS)
HELM_PULL = f"Pulled: registry.invalid/charts/app:1.0.0\nDigest: sha256:{'0' * 64}\n"
LOG_START = "==== START logs for container main of pod default/web ====\n"
LOG = LOG_START + '{"kind": "Node"}\n---\nno newline' + LOG_START.replace("START", "END")


@pytest.mark.parametrize("text", [AS_YAML, AS_JSON], ids=["yaml", "json"])
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="bom"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(lambda text: f"{HELM_PULL}{text}\n{HELM_PULL}".encode(), id="helm-pull"),
        pytest.param(lambda text: f"{text}\n{LOG}".replace("\n", "\r\n").encode(), id="container-log"),
        pytest.param(lambda text: f"\n\n{text}\n\n".encode(), id="blank-lines"),
    ],
)
def test_an_ordinary_file_reads_as_a_clean_one(tmp_path, text, save):
    (tmp_path / "file").write_bytes(save(text))
    assert read_documents(tmp_path / "file") == DOCUMENTS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        pytest.param("", "it is empty", id="empty"),
        pytest.param(f"{AS_JSON}\n{LOG_START}started", "truncated in the log of container main", id="truncated-log"),
        pytest.param(AS_JSON[:-40], "not valid YAML or JSON at line", id="cut-short"),
        pytest.param(AS_YAML.replace("---\n", ""), "gives `kind` a second time", id="no-separator"),
        pytest.param("NAME STATUS\nedge-1 Ready\n", "not a Kubernetes object as kubectl prints it", id="table"),
        pytest.param(AS_YAML.replace("kind: Pod", "kind: pod"), "Did you mean Pod", id="kind-in-lower-case"),
        pytest.param('{"format": 1, "gate": {}}', "snapshot.taken_at is missing", id="a-report"),
        pytest.param('{"format": 2}', "needs a later edge.preflight", id="later-format"),
        pytest.param('token: "marker-secret\n', "not valid YAML", id="never-quoted"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, words):
    (tmp_path / "site.json").write_text(content)
    with pytest.raises(InputError, match=f"site.json: .*{words}") as raised:
        load_saved_site(tmp_path / "site.json", Options())
    assert "marker-secret" not in str(raised.value)


def test_compressed_file_is_read(tmp_path):
    (tmp_path / "dump.json.gz").write_bytes(gzip.compress(AS_JSON.encode()))
    assert read_documents(tmp_path / "dump.json.gz") == DOCUMENTS


def test_a_dump_without_pods_does_not_show_that_there_are_none(tmp_path):
    (tmp_path / "nodes.json").write_text(json.dumps(DOCUMENTS[0]))
    checks = run_checks(Site(load_saved_site(tmp_path / "nodes.json", Options()), Options()))
    assert (checks["node_fit"]["status"], checks["node_fit"]["reason"]) == ("unknown", "not_recorded")


def write_past_a_limit(path, limit):
    if limit == "bytes":
        with path.open("wb") as file:
            file.truncate(2**30 + 1)
        return
    aliases = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    texts = {
        "json-depth": "[" * 10**6,
        "yaml-depth": "a: " + "[" * 10**6,
        "aliases": "\n".join(["a0: &a0 [x]", *aliases]),
        "loop": "a: &a [*a]",
        "yaml-bytes": "a: b\n" * 14 * 10**6,
    }
    path.write_text(texts[limit])


@pytest.mark.parametrize("limit", ["bytes", "json-depth", "yaml-depth", "aliases", "loop", "yaml-bytes"])
def test_past_a_limit_the_refusal_needs_little_time_and_memory(tmp_path, limit):
    def limit_resources():
        resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    write_past_a_limit(tmp_path / "file", limit)
    script = (
        "import sys, pathlib, plugins.plugin_utils._config.documents as d; d.read_documents(pathlib.Path(sys.argv[1]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "file"],
        cwd=ROOT,
        preexec_fn=limit_resources,
        capture_output=True,
        text=True,
    )
    (tmp_path / "file").unlink()
    assert "InputError" in done.stderr.splitlines()[-1]
    assert "which is the limit" in done.stderr.splitlines()[-1]


PIECES = [*"{}[]:,-\n\t\"'?|>#%@\0", "  ", ": ", "&a ", "*a", "<<: ", "---\n", "kind", "1", "0x", "=", "2030-13-45"]
PIECES += ["!!int ", "!!set ", "!!binary ", "!!bool ", "!!float ", "!x ", "\ud800"]


@settings(derandomize=True, database=None, deadline=None, max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_is_loaded_or_refused(text):
    try:
        assert isinstance(load_documents(text), list)
    except InputError as error:
        assert str(error).endswith(".")
