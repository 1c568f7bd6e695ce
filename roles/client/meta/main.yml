---
galaxy_info:
  author: The edge.preflight authors
  description: Deploys the client with Helm to a site that this run has found ready.
  license: GPL-3.0-or-later
  min_ansible_version: "2.22"
