---
# Put the collection's tarball beside this file, then run `ansible-builder build -t edge-preflight` here.
# The collection's meta/execution-environment.yml adds its Python and system packages.
version: 3
images:
  base_image:
    name: fedora:45
additional_build_files:
  - {src: edge-preflight-0.2.0.tar.gz, dest: collections}
dependencies:
  python_interpreter: {package_system: python3.15, python_path: /usr/bin/python3.15}
  ansible_core: {package_pip: ansible-core>=2.22}
  ansible_runner: {package_pip: ansible-runner}
  galaxy:
    collections:
      - {name: /build-collections/edge-preflight-0.2.0.tar.gz, type: file}
additional_build_steps:
  prepend_galaxy:
    - COPY _build/collections /build-collections
