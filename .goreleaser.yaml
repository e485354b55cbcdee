# "make snapshot" tries this, and "make release" publishes it.
version: 2
project_name: certfence

builds:
  - main: ./cmd/certfence
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/certfence/certfence/cmd/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "certfence-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    files: [LICENSE, README.md]

checksum:
  name_template: checksums.txt

dockers:
  - goarch: amd64
    image_templates: ["{{ .Env.REGISTRY }}/certfence:{{ .Version }}-amd64"]
    use: buildx
    extra_files: [LICENSE]
    build_flag_templates:
      - --platform=linux/amd64
      - --target=release
      # An attestation would make each image a list, which a manifest cannot hold.
      - --provenance=false
      - --label=org.opencontainers.image.source={{ .GitURL }}
  - goarch: arm64
    image_templates: ["{{ .Env.REGISTRY }}/certfence:{{ .Version }}-arm64"]
    use: buildx
    extra_files: [LICENSE]
    build_flag_templates:
      - --platform=linux/arm64
      - --target=release
      - --provenance=false
      - --label=org.opencontainers.image.source={{ .GitURL }}

docker_manifests:
  - name_template: "{{ .Env.REGISTRY }}/certfence:{{ .Version }}"
    image_templates:
      - "{{ .Env.REGISTRY }}/certfence:{{ .Version }}-amd64"
      - "{{ .Env.REGISTRY }}/certfence:{{ .Version }}-arm64"

# The manifest is attached to the release, for "kubectl krew install --manifest-url". No index is written to.
krews:
  - skip_upload: true
    homepage: https://github.com/certfence/certfence
    short_description: Find certificates that cert-manager cannot issue
    description: |
      Says which of cert-manager's certificates are stuck or about to expire,
      why, and who must act, on one cluster or across a Karmada fleet.

# CHANGELOG.md is written for users, which a list of commits is not.
changelog:
  disable: true

release:
  github:
    owner: '{{ envOrDefault "GITHUB_REPOSITORY_OWNER" "certfence" }}'
    name: certfence
  prerelease: auto
  header: The changes and upgrade steps are in [CHANGELOG.md](../../blob/{{ .Tag }}/CHANGELOG.md).
  extra_files:
    - glob: dist/krew/certfence.yaml
