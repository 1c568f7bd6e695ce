"""Credentials in other programs' text."""

import json

import pytest

from plugins.module_utils._common.redaction import MASK, redact_text
from tests.support.objects import encode_base64

SECRET = 'swordfish "9"'
DOCKER_CONFIG = json.dumps({"auths": {"r": {"auth": encode_base64(f"me:{SECRET}")}}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(f"bad {SECRET}!", f"bad {MASK}!", id="plain"),
        pytest.param(json.dumps(SECRET), f'"{MASK}"', id="escaped"),
        pytest.param(f"value {encode_base64(SECRET)}", f"value {MASK}", id="base64"),
        pytest.param(f"Basic {encode_base64(f'me:{SECRET}')}", f"Basic {MASK}", id="base64-of-a-login"),
        pytest.param(encode_base64(DOCKER_CONFIG), MASK, id="base64-twice"),
        pytest.param("GET https://me:p@ss@host/a?sig=1 failed", f"GET https://{MASK}@host/a?{MASK} failed", id="url"),
        pytest.param(
            r'patch: Invalid value: "{\"data\":{\"k\":\"Z2Vu\"}}": bad',
            f'patch: Invalid value: "{MASK}": bad',
            id="patch",
        ),
        pytest.param(
            "object map[data:map[k:Z2Vu] kind:Secret]", f"object map[data:map[{MASK}] kind:Secret]", id="go-map"
        ),
        pytest.param("root cause of rootless", f"{MASK} cause of rootless", id="short-secret-as-a-word"),
        pytest.param('metadata: {"name": "Deployment"}', 'metadata: {"name": "Deployment"}', id="harmless"),
    ],
)
def test_redaction(text, expected):
    assert redact_text(text, [SECRET, "root"]) == expected
