name: fixlife
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  # Annotates a pull request with the findings on the lines that it changes.
  annotate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # the merge commit and its parents
      - uses: fixlife/fixlife@v0.1.0
        with:
          args: --new-from-rev HEAD^ ./...

  # Sends every finding on the main branch to code scanning.
  scan:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      actions: read # upload-sarif needs it in a private repository
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
      - uses: fixlife/fixlife@v0.1.0
        with:
          args: --exit-zero ./...
          format: sarif
          output: fixlife.sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: fixlife.sarif
