name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          # What is published is built from source, not from a cache that other runs wrote.
          cache: false
      - name: Publish the archives, the krew manifest, the image and the chart
        env:
          GITHUB_TOKEN: ${{ github.token }}
        # Helm uses Docker's login too. A registry takes only lower case.
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
          make release REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
