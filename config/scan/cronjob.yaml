# Scans a fleet every hour, from Karmada's host cluster. A Job fails if scan finds a fault, and its log is the report.
# To scan only the cluster that it runs on, remove --kubeconfig, the volume and automountServiceAccountToken,
# and set the namespace to certfence and serviceAccountName to certfence-scan.
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: certfence-control-plane, name: certfence-scan}
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: scan
              image: certfence:0.2.0
              args: [scan, --all, --kubeconfig=/etc/certfence/karmada/kubeconfig]
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts: [{name: karmada, mountPath: /etc/certfence/karmada, readOnly: true}]
          volumes: [{name: karmada, secret: {secretName: certfence-scan-kubeconfig}}]
