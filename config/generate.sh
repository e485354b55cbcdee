#!/usr/bin/env bash
# Renders the plain installs from the chart. Usage: generate.sh HELM OUTPUT_DIR
set -euo pipefail

helm=$1
output=$2
chart=$(dirname "$0")/chart

render() {
  local install=$1 namespace=$2 values=$3 manifests
  manifests=$("$helm" template certfence "$chart" --namespace "$namespace" --set "$values")
  mkdir -p "$output/$install"
  {
    echo '# Generated from config/chart by "make generate". Do not edit.'
    grep -v -e '^# Source: ' -e '^$' <<<"$manifests"
  } >"$output/$install/manifests.yaml"
}

render member certfence role=member
render standalone certfence role=standalone
render control-plane/karmada certfence role=control-plane,controlPlane.part=karmada
render control-plane/host certfence-control-plane role=control-plane,controlPlane.part=host
