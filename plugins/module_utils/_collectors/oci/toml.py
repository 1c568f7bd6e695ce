"""A strict reader for the TOML that containerd's files use. `tomllib` requires Python 3.11, and sites may have 3.9."""

from __future__ import annotations

import json
import re

from ..._common.schema import Json

_STRING = r'"(?:[^"\\\n]|\\.)*"' + r"|'[^'\n]*'"
_TOKEN = re.compile(rf"[ \t\r]*(?:#[^\n]*)?({_STRING}|[\w+-]+|[\n\[\]{{}}=,.]|\Z)", re.ASCII)
_BARE_KEY = re.compile(r"[\w-]+", re.ASCII)
_NUMBER = re.compile(r"[+-]?[0-9][0-9_]*(\.[0-9]+)?")


def parse_toml(text: str) -> Json:
    """Raise ValueError for a syntax error, a multi-line string or a date. Its message never quotes `text`."""
    parser = _Parser(text)
    try:
        return parser.parse_document()
    except (ValueError, RecursionError):
        line_number = text.count("\n", 0, parser.offset) + 1
        raise ValueError(f"line {line_number} is invalid or unsupported TOML") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        # The position of the current token, and the end of it.
        self.offset = self._end_offset = 0
        # The empty string at the end of the text.
        self._token = ""
        self._declared_table_ids: set[int] = set()

    def _take_token(self) -> str:
        token, self.offset = self._token, self._end_offset
        match = _TOKEN.match(self._text, self.offset)
        if not match:
            raise ValueError
        self._token, self._end_offset = match[1], match.end()
        return token

    def _accept_token(self, token: str) -> bool:
        is_match = self._token == token
        if is_match:
            self._take_token()
        return is_match

    def _expect_token(self, token: str) -> None:
        if not self._accept_token(token):
            raise ValueError

    def _skip_newlines(self) -> None:
        while self._accept_token("\n"):
            pass

    def parse_document(self) -> Json:
        document: Json = {}
        table = document
        self._take_token()
        self._skip_newlines()
        while self._token:
            if self._accept_token("["):
                table = self._parse_header(document)
            else:
                self._parse_assignment(table)
            if self._token not in ("\n", ""):
                raise ValueError
            self._skip_newlines()
        return document

    def _parse_header(self, document: Json) -> Json:
        is_array = self._accept_token("[")
        keys = self._parse_keys()
        self._expect_token("]")
        if is_array:
            self._expect_token("]")
            tables = _get_table(document, keys[:-1]).setdefault(keys[-1], [])
            if not isinstance(tables, list):
                raise ValueError
            tables.append({})
        table = _get_table(document, keys)
        if id(table) in self._declared_table_ids:
            raise ValueError
        self._declared_table_ids.add(id(table))
        return table

    def _parse_keys(self) -> list[str]:
        keys: list[str] = []
        while not keys or self._accept_token("."):
            token = self._take_token()
            keys.append(token if _BARE_KEY.fullmatch(token) else _decode_string(token))
        return keys

    def _parse_assignment(self, table: Json) -> None:
        *parent_keys, key = self._parse_keys()
        self._expect_token("=")
        parent = _get_table(table, parent_keys)
        if key in parent:
            raise ValueError
        parent[key] = self._parse_value()

    def _parse_value(self) -> object:
        token = self._take_token()
        if token == "[":
            return self._parse_array()
        if token == "{":
            return self._parse_inline_table()
        if token in ("true", "false"):
            return token == "true"
        if not _NUMBER.fullmatch(token):
            return _decode_string(token)
        return float(f"{token}.{self._take_token()}") if self._accept_token(".") else int(token)

    def _parse_array(self) -> list[object]:
        values = []
        self._skip_newlines()
        while not self._accept_token("]"):
            values.append(self._parse_value())
            self._skip_newlines()
            if self._token != "]":
                self._expect_token(",")
            self._skip_newlines()
        return values

    def _parse_inline_table(self) -> Json:
        table: Json = {}
        while not self._accept_token("}"):
            if table:
                self._expect_token(",")
            self._parse_assignment(table)
        return table


def _get_table(table: Json, keys: list[str]) -> Json:
    """Return the table under `keys`, creating it if absent. An array of tables stands for its last element."""
    for key in keys:
        child = table.setdefault(key, {})
        table = child[-1] if isinstance(child, list) and child else child
        if not isinstance(table, dict):
            raise ValueError
    return table


def _decode_string(token: str) -> str:
    if token.startswith("'"):
        return token[1:-1]
    if not token.startswith('"'):
        raise ValueError
    return str(json.loads(token, strict=False))
