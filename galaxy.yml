---
namespace: edge
name: preflight
version: 0.2.0
readme: README.md
authors:
  - The edge.preflight authors
description: Finds which Kubernetes edge sites can run a Helm chart, says why the others cannot, and gates its rollout.
license:
  - GPL-3.0-or-later
tags: [kubernetes, helm, edge, infrastructure, tools]
# Galaxy demands an address, and the project has no public one yet.
repository: https://example.com/edge/preflight
dependencies: {}
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/__pycache__"
  - CONTRIBUTING.md
  - Makefile
  - changelogs/.plugin-cache.yaml
  - changelogs/fragments
  - examples/demo
  - extensions
  - pyproject.toml
  - requirements-de*.txt
  - tests
  - tools
