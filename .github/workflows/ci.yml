name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests take release 0.1.0 from the history.
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      # The tests get ntfy and Mailpit from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      # The fault suite needs root. With CI=true, a test that lacks something fails and is not skipped.
      - name: Run the tests and the linters
        run: |
          sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
          sudo --set-home env "PATH=$PATH" CI=true .ci/run
