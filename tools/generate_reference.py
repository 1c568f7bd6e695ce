"""Generates the variable and reason references and the roles' argument specs from the code: `make docs`."""

import json
import re
from pathlib import Path

import yaml

from plugins.module_utils._model.option_spec import OptionSpec, get_option_specs
from plugins.module_utils._model.options import Options
from plugins.plugin_utils._config.settings import CHART_PREFIX, SITE_PREFIX, ChartOptions, FleetSettings, RunSettings
from tools.generate_reasons import render_reason_tables

ROOT = Path(__file__).resolve().parents[1]
_NOTICE = "`make docs` generates this from the code."
# The heading of each option group in the reference. Any other group is listed under "The job and the checks".
_HEADINGS = {
    "connection": "The connection",
    "engine": "The connection",
    "verdict": "The verdict",
    "deployment": "A site's deployment",
    "fleet": "The fleet",
    "run": "The run",
    "chart": "The client",
}
_ROLE_ENTRY_POINTS: dict[str, dict[str, tuple[str, type]]] = {
    "preflight": {
        "main": ("Check a site, publish the fact `preflight`, then assert that the site is ready", Options),
        "survey": ("Check a site and publish the fact `preflight`, without asserting", Options),
        "gate": ("Decide once for all the play's sites, report, and end the run if the gate is shut", FleetSettings),
    },
    "client": {"main": ("Deploy the chart with Helm to a site that this run has found ready", ChartOptions)},
}


def list_variables(options_class: type) -> dict[str, OptionSpec]:
    prefix = CHART_PREFIX if options_class is ChartOptions else SITE_PREFIX
    return {prefix + name: spec for name, spec in get_option_specs(options_class).items()}


def format_default(spec: OptionSpec) -> str:
    if spec.default_text or spec.default in (None, [], {}):
        return spec.default_text
    return f"`{spec.default if isinstance(spec.default, str) else json.dumps(spec.default)}`"


def render_variable_tables() -> str:
    rows: dict[str, list[str]] = {}
    for options_class in (Options, FleetSettings, RunSettings, ChartOptions):
        for name, spec in list_variables(options_class).items():
            heading = _HEADINGS.get(spec.group, "The job and the checks")
            rows.setdefault(heading, []).append(f"| `{name}` | {spec.description} | {format_default(spec)} |\n")
    head = "| Variable | Meaning | Default |\n|---|---|---|\n"
    return "".join(f"\n## {heading}\n\n{head}{''.join(lines)}" for heading, lines in rows.items())


def render_argument_specs(role: str) -> str:
    def to_markup(text: str) -> str:
        return re.sub("`(.*?)`", r"C(\1)", text)

    entry_points = {}
    for entry_point, (description, options_class) in _ROLE_ENTRY_POINTS[role].items():
        options = {}
        for name, spec in list_variables(options_class).items():
            if spec.value_type == "rules":
                continue  # Ansible templates each listed variable whole, before `site` and `checks` exist.
            default = f" Default: {format_default(spec)}." if format_default(spec) else ""
            options[name] = {"type": "raw", "description": to_markup(spec.description + default)}
        entry_points[entry_point] = {
            "short_description": description.replace("`", ""),
            "description": "The collection's C(docs/variables.md) has the forms that each variable takes.",
            "options": options,
        }
    reason = "Every type is raw: the survey validates each value, so that a bad one leaves its site in the report."
    return (
        f"---\n# {_NOTICE}\n# {reason}\n{yaml.safe_dump({'argument_specs': entry_points}, sort_keys=False, width=110)}"
    )


def replace_generated_section(path: Path, text: str) -> str:
    before, _, rest = path.read_text().partition("<!-- BEGIN")
    return f"{before}<!-- BEGIN. {_NOTICE} -->\n{text}\n<!-- END -->{rest.partition('<!-- END -->')[2]}"


def generate_files() -> dict[Path, str]:
    files = {ROOT / f"roles/{role}/meta/argument_specs.yml": render_argument_specs(role) for role in _ROLE_ENTRY_POINTS}
    sections = {"variables.md": render_variable_tables(), "reasons.md": render_reason_tables(ROOT / "docs")}
    return files | {
        ROOT / "docs" / name: replace_generated_section(ROOT / "docs" / name, text) for name, text in sections.items()
    }


if __name__ == "__main__":
    for output_path, content in generate_files().items():
        output_path.write_text(content)
