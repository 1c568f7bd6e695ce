"""Real servers on loopback for the tests. Import the submodules directly: some need heavy packages."""
