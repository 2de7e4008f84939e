# Publishes the image, then tags a commit whose action.yml pulls that image instead of building it.
# The version is the one in src/kelix_action/__init__.py.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release
  cancel-in-progress: false

jobs:
  release:
    name: release
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # the tag and the release
      packages: write # the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Publish the image and tag the action
        env:
          GH_TOKEN: ${{ github.token }}
        run: .github/release.sh
