"""Real parts for tests to build on: git repositories, a GitHub on loopback, and the command."""
