#!/usr/bin/env bash
# Gives certfence's pods on the host cluster a kubeconfig for Karmada's API server.
# ACCOUNT names another ServiceAccount than certfence. The token passes through no file and no command line.
set -euo pipefail

if [ $# -ne 3 ]; then
  echo "usage: $0 KARMADA_CONTEXT HOST_CONTEXT URL_OF_KARMADA_FROM_THE_HOST" >&2
  exit 2
fi
karmada=(kubectl --context "$1" --namespace "${KARMADA_NAMESPACE:-certfence}")
host=(kubectl --context "$2" --namespace "${HOST_NAMESPACE:-certfence-control-plane}")
server=$3
account=${ACCOUNT:-certfence}

# Karmada's kube-controller-manager fills in the Secret some time after it is created.
field() {
  "${karmada[@]}" wait "secret/$account-token" --for "jsonpath={.data.$1}" --timeout "${TIMEOUT:-60s}" \
    --output "jsonpath={.data.$1}" || {
    echo "Secret $account-token has no ${1/\\/}. Is the karmada part installed, and does Karmada's" \
      "kube-controller-manager run the serviceaccount-token controller, with --root-ca-file?" >&2
    exit 1
  }
}
token=$(field token | base64 --decode)
ca=$(field 'ca\.crt')

"${host[@]}" create secret generic "$account-kubeconfig" --from-file kubeconfig=/dev/stdin \
  --dry-run=client --output yaml <<KUBECONFIG | "${host[@]}" apply --server-side --force-conflicts --filename -
apiVersion: v1
kind: Config
current-context: karmada
contexts: [{name: karmada, context: {cluster: karmada, user: certfence}}]
clusters: [{name: karmada, cluster: {server: "$server", certificate-authority-data: "$ca"}}]
users: [{name: certfence, user: {token: "$token"}}]
KUBECONFIG
