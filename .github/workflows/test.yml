---
name: Test
"on":
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    # The lab needs Debian's packages, and root with namespaces and cgroups for the kubelet and dockerd.
    container:
      image: python:3.15-bookworm
      options: --privileged --cgroupns=host --volume /tmp
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make test
