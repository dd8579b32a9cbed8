name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest  # it has Chrome, for the browser tests
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: quarto-dev/quarto-actions/setup@v2
      # .ci/run installs this only as root. One test compiles a table with it.
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends texlive-latex-recommended
      - run: .ci/run
        env:
          TORCH: cpu  # without its GPU libraries
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _docs

  # What `make test` does, where there may be no make.
  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, python: .venv/bin/python}
          - {os: windows-latest, python: .venv/Scripts/python}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TSL_DEVICE: cpu  # the tests expect a CPU's exact repeats, and a Mac offers mps
      PYTHONUTF8: "1"  # for the tests' own files; the package names its encodings
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m venv .venv
      - run: '${{ matrix.python }} -m pip install --only-binary :all: -c constraints.txt -e ".[test]"'
      - run: ${{ matrix.python }} -m pytest -m "not slow"

  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
