FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -o certfence \
    -ldflags "-s -w -X github.com/certfence/certfence/cmd/internal/cli.version=$VERSION" ./cmd/certfence

# certfence trusts only the CA in its kubeconfig or service account, so it needs no system roots.
FROM scratch AS base
COPY LICENSE /LICENSE
USER 65532:65532
ENTRYPOINT ["/certfence"]

# GoReleaser brings the binary that it has put in the archives.
FROM base AS release
COPY certfence /certfence

FROM base
COPY --from=build /src/certfence /certfence
