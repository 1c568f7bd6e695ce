---
# The hooks use the pinned tools in .venv, which `make dev` installs.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: reference
        name: generate the references
        entry: make docs
        language: system
        files: ^(plugins|docs|tools)/
        pass_filenames: false
      - id: changelog
        name: lint the changelog fragments
        entry: .venv/bin/antsibull-changelog lint
        language: system
        files: ^changelogs/
        pass_filenames: false
