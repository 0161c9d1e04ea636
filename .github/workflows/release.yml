name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  wheel:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make test
      - run: make wheel
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md dist/*.whl
        env:
          GH_TOKEN: ${{ github.token }}
