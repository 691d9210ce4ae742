# A tag such as v0.1.0 makes a release. Started by hand on a branch, it only builds and tests.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        # Each wheel is built on its own architecture, so that it can be run there.
        runner:
          - ubuntu-24.04
          - ubuntu-24.04-arm
          - macos-15-intel
          - macos-15
          - windows-2025
          - windows-11-arm
        # The extension uses CPython's full API, so each version needs its own wheel.
        # So does the free-threaded build, "t".
        python: ["3.11", "3.12", "3.13", "3.14", "3.15", "3.14t"]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist --interpreter ${{ matrix.python }}
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Install the wheel and run the main job
        run: |
          python -m pip install --no-index dist/*.whl
          python tests/packaging/main_job.py rust
      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: stable
      - name: Install the sdist and run the main job
        run: |
          python -m pip install dist/*.tar.gz
          python tests/packaging/main_job.py rust
      - uses: actions/upload-artifact@v5
        with:
          name: sdist
          path: dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag names the version that was built
        run: test -f "dist/chatcodec-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Attach the files to a release
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
