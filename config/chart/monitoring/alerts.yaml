# docs/runbook.md has an entry for each alert.
#
# Aggregations drop only "instance" and "pod", so whichever label tells your
# clusters apart is kept, and one cluster's health never hides another's fault.
groups:
  - name: certfence.webhook
    rules:
      # A cluster counts if Prometheus has a certfence target there, or has had metrics from one within a day.
      - alert: CertfenceWebhookDead
        expr: |
          (
            (
              group without (instance, pod) (last_over_time(certfence_leader[1d]))
              or group without (instance, pod) (up{job=~"(.*/)?certfence"})
            )
            unless max without (instance, pod) (certfence_canary_success) == 1
          )
          or on () absent(certfence_canary_success)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: certfence is not answering, so everything is admitted unchecked.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
      - alert: CertfenceWebhookUnreliable
        expr: |
          avg without (instance, pod) (avg_over_time(certfence_canary_success[10m])) < 0.9
          and max without (instance, pod) (max_over_time(certfence_canary_success[10m])) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Some requests do not reach certfence, and are admitted unchecked.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookunreliable
      - alert: CertfenceFailingOpen
        expr: sum without (instance, pod) (rate(certfence_fail_open_total[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: certfence keeps admitting requests that it cannot check ({{ $labels.cause }}).
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencefailingopen
      # A cluster need not have Gateway API's kinds, so they count only if they were there within a day.
      - alert: CertfenceCacheNotSynced
        expr: |
          min without (instance, pod) (certfence_cache_synced) == 0
          unless max without (instance, pod) (max_over_time(certfence_cache_synced{kind=~"Gateway|ListenerSet"}[1d])) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: certfence cannot read {{ $labels.kind }} objects.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencecachenotsynced
      - alert: CertfenceNoLeader
        expr: max without (instance, pod) (certfence_leader) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No certfence replica leads, so holds are not released and issuance is not watched.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencenoleader
      - alert: CertfenceResolversFailing
        expr: max without (instance, pod) (certfence_resolvers_failing) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: certfence's resolvers fail, so new Orders are admitted unchecked, and holds end within 6 hours.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceresolversfailing
      - alert: CertfencePolicyInvalid
        expr: max without (instance, pod) (certfence_policy_invalid_configmaps) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A policy ConfigMap is invalid and is not in effect.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencepolicyinvalid
      - alert: CertfenceServingCertificateExpiring
        expr: min without (instance, pod) (certfence_serving_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: certfence's own certificate has less than 7 days left.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceservingcertificateexpiring
  - name: certfence.issuance
    rules:
      # Looking back 5 minutes bridges a change of leader. A scrape without honor_labels renames "namespace".
      - alert: CertfenceFailingCertificateExpiring
        expr: |
          min without (instance, pod) (last_over_time(certfence_certificate_problem_expiry_timestamp_seconds{who="platform"}[5m]))
          - time() < 14 * 86400
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: >-
            Certificate {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.name }}
            {{ if lt $value 0.0 }}has expired{{ else }}expires in {{ $value | humanizeDuration }}{{ end }}: {{ $labels.reason }}.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencefailingcertificateexpiring
      - alert: CertfenceCertificateProblem
        expr: max without (instance, pod) (last_over_time(certfence_certificate_problem[5m]))
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            Certificate {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.name }}
            needs a change by the {{ $labels.who }}: {{ $labels.reason }}.
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencecertificateproblem
      - alert: CertfenceProblemsOmitted
        expr: max without (instance, pod) (certfence_certificate_problems_omitted) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Certificates that need a change by the {{ $labels.who }}, and have no alert of their own: {{ $value }}."
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceproblemsomitted
      - alert: CertfenceClusterProblem
        expr: max without (instance, pod) (last_over_time(certfence_cluster_problem[5m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} keeps certificates from issuing: {{ $labels.reason }}."
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceclusterproblem
      - alert: CertfenceVerdictContradicted
        expr: max without (instance, pod) (certfence_certificates_contradicted) > 0
        labels:
          severity: warning
        annotations:
          summary: "Certificates that were issued although certfence says that they cannot be: {{ $value }}."
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceverdictcontradicted
      - alert: CertfenceChallengeSlotsFilling
        expr: max without (instance, pod) (certfence_challenge_slots_used / certfence_challenge_slots) >= 0.8
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of cert-manager's challenge slots are taken. When all are, no ACME certificate issues."
          runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencechallengeslotsfilling
