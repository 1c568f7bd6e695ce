---
galaxy_info:
  author: The edge.preflight authors
  description: Checks that a Kubernetes site can run the client, publishes the facts, and asserts.
  license: GPL-3.0-or-later
  min_ansible_version: "2.22"
