"""The examples in the project's own pages."""

import re

from tests.lab.install import ROOT


def extract_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def build_shell_command(*commands):
    return ["bash", "-euo", "pipefail", "-c", "\n".join(commands)]
