---
title: edge.preflight
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: true
mention_ancestor: true
notesdir: fragments
output:
  - {file: CHANGELOG.rst, format: rst}
prelude_section_name: release_summary
prelude_section_title: Release Summary
sanitize_changelog: true
sections:
  - [breaking_changes, Upgrade steps]
  - [security_fixes, Security fixes]
  - [major_changes, Major changes]
  - [minor_changes, Minor changes]
  - [deprecated_features, Deprecated features]
  - [removed_features, Removed features]
  - [bugfixes, Bug fixes]
  - [known_issues, Known issues]
trivial_section_name: trivial
use_fqcn: true
