# Run by promtool. Cluster east has the fault, and west must stay quiet.
rule_files:
  - ../../../config/chart/monitoring/alerts.yaml
evaluation_interval: 1m
tests:
  - name: the canary fails
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="west", pod="a"}', values: 1x60}
      - {series: 'certfence_canary_success{cluster="west", pod="a"}', values: 1x60}
      - {series: 'certfence_leader{cluster="east", pod="a"}', values: 1x60}
      - {series: 'certfence_canary_success{cluster="east", pod="a"}', values: 1x9 0x50}
    alert_rule_test:
      - {eval_time: 14m, alertname: CertfenceWebhookDead}
      - eval_time: 16m
        alertname: CertfenceWebhookDead
        exp_alerts:
          - exp_labels: {cluster: east, severity: critical}
            exp_annotations:
              summary: "certfence is not answering, so everything is admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
      - {eval_time: 40m, alertname: CertfenceWebhookUnreliable}
  - name: one cluster's pods vanish
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="west", pod="a"}', values: 1x60}
      - {series: 'certfence_canary_success{cluster="west", pod="a"}', values: 1x60}
      - {series: 'certfence_leader{cluster="east", pod="a"}', values: 1x9 stale}
      - {series: 'certfence_canary_success{cluster="east", pod="a"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: CertfenceWebhookDead}
      - eval_time: 16m
        alertname: CertfenceWebhookDead
        exp_alerts:
          - exp_labels: {cluster: east, severity: critical}
            exp_annotations:
              summary: "certfence is not answering, so everything is admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
      - eval_time: 1h
        alertname: CertfenceWebhookDead
        exp_alerts:
          - exp_labels: {cluster: east, severity: critical}
            exp_annotations:
              summary: "certfence is not answering, so everything is admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
  - name: one cluster's pods never answer a scrape
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="west", job="certfence/certfence"}', values: 1x60}
      - {series: 'certfence_canary_success{cluster="west", job="certfence/certfence"}', values: 1x60}
      - {series: 'up{cluster="west", job="certfence/certfence"}', values: 1x60}
      - {series: 'up{cluster="east", job="certfence/certfence"}', values: 0x60}
    alert_rule_test:
      - eval_time: 6m
        alertname: CertfenceWebhookDead
        exp_alerts:
          - exp_labels: {cluster: east, job: certfence/certfence, severity: critical}
            exp_annotations:
              summary: "certfence is not answering, so everything is admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
  - name: the only cluster's pods vanish, which is one alert
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="east", pod="a"}', values: 1x9 stale}
      - {series: 'certfence_canary_success{cluster="east", pod="a"}', values: 1x9 stale}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceWebhookDead
        exp_alerts:
          - exp_labels: {cluster: east, severity: critical}
            exp_annotations:
              summary: "certfence is not answering, so everything is admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
  - name: there has never been a metric
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 6m
        alertname: CertfenceWebhookDead
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "certfence is not answering, so everything is admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookdead
  - name: a pod is replaced
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="east", pod="a"}', values: 1x9 stale}
      - {series: 'certfence_canary_success{cluster="east", pod="a"}', values: 1x9 stale}
      - {series: 'certfence_leader{cluster="east", pod="b"}', values: _x11 1x50}
      - {series: 'certfence_canary_success{cluster="east", pod="b"}', values: _x12 1x50}
    alert_rule_test:
      - {eval_time: 20m, alertname: CertfenceWebhookDead}
      - {eval_time: 30m, alertname: CertfenceNoLeader}
  - name: one of two replicas is out of reach
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="west", pod="a"}', values: 1x60}
      - {series: 'certfence_canary_success{cluster="west", pod="a"}', values: 1x60}
      - {series: 'certfence_leader{cluster="east", pod="a"}', values: 1x60}
      - {series: 'certfence_canary_success{cluster="east", pod="a"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1}
    alert_rule_test:
      - eval_time: 20m
        alertname: CertfenceWebhookUnreliable
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations:
              summary: "Some requests do not reach certfence, and are admitted unchecked."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencewebhookunreliable
      - {eval_time: 20m, alertname: CertfenceWebhookDead}
  - name: failing open goes on, and is not a burst at start
    interval: 1m
    input_series:
      - {series: 'certfence_fail_open_total{cluster="east", pod="a", cause="panic"}', values: 0+1x60}
      - {series: 'certfence_fail_open_total{cluster="west", pod="a", cause="not_synced"}', values: 0 9x60}
    alert_rule_test:
      - eval_time: 17m
        alertname: CertfenceFailingOpen
        exp_alerts:
          - exp_labels: {cause: panic, cluster: east, severity: warning}
            exp_annotations:
              summary: "certfence keeps admitting requests that it cannot check (panic)."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencefailingopen
  - name: one replica's cache never syncs, which is not the same as a CRD that was never installed
    interval: 1m
    input_series:
      - {series: 'certfence_cache_synced{cluster="east", pod="a", kind="Gateway"}', values: 0x60}
      - {series: 'certfence_cache_synced{cluster="east", pod="b", kind="Gateway"}', values: 1x60}
      - {series: 'certfence_cache_synced{cluster="west", pod="a", kind="Gateway"}', values: 0 1x60}
      - {series: 'certfence_cache_synced{cluster="west", pod="a", kind="ListenerSet"}', values: 0x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceCacheNotSynced
        exp_alerts:
          - exp_labels: {cluster: east, kind: Gateway, severity: warning}
            exp_annotations:
              summary: "certfence cannot read Gateway objects."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencecachenotsynced
  - name: no replica leads
    interval: 1m
    input_series:
      - {series: 'certfence_leader{cluster="east", pod="a"}', values: 0x60}
      - {series: 'certfence_leader{cluster="west", pod="a"}', values: 0x60}
      - {series: 'certfence_leader{cluster="west", pod="b"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: CertfenceNoLeader}
      - eval_time: 11m
        alertname: CertfenceNoLeader
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations:
              summary: "No certfence replica leads, so holds are not released and issuance is not watched."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencenoleader
  - name: a policy stays invalid
    interval: 1m
    input_series:
      - {series: 'certfence_policy_invalid_configmaps{cluster="east", pod="a"}', values: 1x60}
      - {series: 'certfence_policy_invalid_configmaps{cluster="east", pod="b"}', values: 1x60}
      - {series: 'certfence_policy_invalid_configmaps{cluster="west", pod="a"}', values: 1 1 0x60}
    alert_rule_test:
      - eval_time: 6m
        alertname: CertfencePolicyInvalid
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations:
              summary: "A policy ConfigMap is invalid and is not in effect."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencepolicyinvalid
  - name: one replica serves an old certificate
    interval: 1m
    input_series:
      - {series: 'certfence_serving_certificate_expiry_timestamp_seconds{cluster="east", pod="a"}', values: 500000x60}
      - {series: 'certfence_serving_certificate_expiry_timestamp_seconds{cluster="east", pod="b"}', values: 9000000x60}
      - {series: 'certfence_serving_certificate_expiry_timestamp_seconds{cluster="west", pod="a"}', values: 9000000x60}
      - {series: 'certfence_serving_certificate_expiry_timestamp_seconds{cluster="west", pod="b"}', values: 0x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceServingCertificateExpiring
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations:
              summary: "certfence's own certificate has less than 7 days left."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceservingcertificateexpiring
  - name: a platform's fault near expiry pages, across a change of leader
    interval: 1m
    input_series:
      - {series: 'certfence_certificate_problem_expiry_timestamp_seconds{cluster="east", pod="a", namespace="shop", name="web", reason="RateLimited", who="platform"}', values: 87360x7 stale}
      - {series: 'certfence_certificate_problem_expiry_timestamp_seconds{cluster="east", pod="b", namespace="shop", name="web", reason="RateLimited", who="platform"}', values: _x10 87360x50}
      - {series: 'certfence_certificate_problem_expiry_timestamp_seconds{cluster="west", pod="a", namespace="shop", name="web", reason="RateLimited", who="platform"}', values: 2000000x60}
    alert_rule_test:
      - {eval_time: 14m, alertname: CertfenceFailingCertificateExpiring}
      - eval_time: 16m
        alertname: CertfenceFailingCertificateExpiring
        exp_alerts:
          - exp_labels: {cluster: east, namespace: shop, name: web, reason: RateLimited, who: platform, severity: critical}
            exp_annotations:
              summary: "Certificate shop/web expires in 1d 0h 0m 0s: RateLimited."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencefailingcertificateexpiring
  - name: a copy has expired, and the scrape renames its namespace
    interval: 1m
    input_series:
      - {series: 'certfence_certificate_problem_expiry_timestamp_seconds{pod="a", namespace="certfence", exported_namespace="shop", name="web", reason="Expired", who="platform"}', values: 1x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceFailingCertificateExpiring
        exp_alerts:
          - exp_labels: {namespace: certfence, exported_namespace: shop, name: web, reason: Expired, who: platform, severity: critical}
            exp_annotations:
              summary: "Certificate shop/web has expired: Expired."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencefailingcertificateexpiring
  - name: a departed tenant is a ticket even once expired, until an exemption ends that one series
    interval: 1m
    input_series:
      - {series: 'certfence_certificate_problem{cluster="east", pod="a", namespace="gone", name="blog", reason="PointsElsewhere", who="tenant"}', values: 1x40 stale}
      - {series: 'certfence_certificate_problem_expiry_timestamp_seconds{cluster="east", pod="a", namespace="gone", name="blog", reason="PointsElsewhere", who="tenant"}', values: 1x40 stale}
      - {series: 'certfence_certificate_problem{cluster="east", pod="a", namespace="shop", name="web", reason="RateLimited", who="platform"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 29m, alertname: CertfenceCertificateProblem}
      - {eval_time: 35m, alertname: CertfenceFailingCertificateExpiring}
      - eval_time: 35m
        alertname: CertfenceCertificateProblem
        exp_alerts:
          - exp_labels: {cluster: east, namespace: gone, name: blog, reason: PointsElsewhere, who: tenant, severity: warning}
            exp_annotations:
              summary: "Certificate gone/blog needs a change by the tenant: PointsElsewhere."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencecertificateproblem
          - exp_labels: {cluster: east, namespace: shop, name: web, reason: RateLimited, who: platform, severity: warning}
            exp_annotations:
              summary: "Certificate shop/web needs a change by the platform: RateLimited."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencecertificateproblem
      - eval_time: 47m
        alertname: CertfenceCertificateProblem
        exp_alerts:
          - exp_labels: {cluster: east, namespace: shop, name: web, reason: RateLimited, who: platform, severity: warning}
            exp_annotations:
              summary: "Certificate shop/web needs a change by the platform: RateLimited."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencecertificateproblem
  - name: more problems than series
    interval: 1m
    input_series:
      - {series: 'certfence_certificate_problems_omitted{cluster="east", pod="a", who="platform"}', values: 96x60}
      - {series: 'certfence_certificate_problems_omitted{cluster="west", pod="a", who="platform"}', values: 0x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceProblemsOmitted
        exp_alerts:
          - exp_labels: {cluster: east, who: platform, severity: warning}
            exp_annotations:
              summary: "Certificates that need a change by the platform, and have no alert of their own: 96."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceproblemsomitted
  - name: cert-manager stays down, and not for a restart
    interval: 1m
    input_series:
      - {series: 'certfence_cluster_problem{cluster="east", pod="a", kind="Deployment", namespace="cert-manager", name="cert-manager", reason="ControllerDown"}', values: 1x60}
      - {series: 'certfence_cluster_problem{cluster="west", pod="a", kind="Deployment", namespace="cert-manager", name="cert-manager", reason="ControllerDown"}', values: 1x5 stale}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceClusterProblem
        exp_alerts:
          - exp_labels: {cluster: east, kind: Deployment, namespace: cert-manager, name: cert-manager, reason: ControllerDown, severity: warning}
            exp_annotations:
              summary: "Deployment cert-manager keeps certificates from issuing: ControllerDown."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceclusterproblem
  - name: slots stay taken, and not for one busy moment
    interval: 1m
    input_series:
      - {series: 'certfence_challenge_slots_used{cluster="east", pod="a"}', values: 48x60}
      - {series: 'certfence_challenge_slots{cluster="east", pod="a"}', values: 60x60}
      - {series: 'certfence_challenge_slots_used{cluster="west", pod="a"}', values: 60x5 47x55}
      - {series: 'certfence_challenge_slots{cluster="west", pod="a"}', values: 60x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: CertfenceChallengeSlotsFilling
        exp_alerts:
          - exp_labels: {cluster: east, severity: critical}
            exp_annotations:
              summary: "80% of cert-manager's challenge slots are taken. When all are, no ACME certificate issues."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfencechallengeslotsfilling
  - name: a verdict is contradicted
    interval: 1m
    input_series:
      - {series: 'certfence_certificates_contradicted{cluster="east", pod="a"}', values: 0x5 2x5}
      - {series: 'certfence_certificates_contradicted{cluster="west", pod="a"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: CertfenceVerdictContradicted}
      - eval_time: 7m
        alertname: CertfenceVerdictContradicted
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations:
              summary: "Certificates that were issued although certfence says that they cannot be: 2."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceverdictcontradicted
  - name: the resolvers fail, and not for one moment
    interval: 1m
    input_series:
      - {series: 'certfence_resolvers_failing{cluster="east", pod="a"}', values: 1x10}
      - {series: 'certfence_resolvers_failing{cluster="west", pod="a"}', values: 1x2 0x8}
    alert_rule_test:
      - eval_time: 6m
        alertname: CertfenceResolversFailing
        exp_alerts:
          - exp_labels: {cluster: east, severity: warning}
            exp_annotations:
              summary: "certfence's resolvers fail, so new Orders are admitted unchecked, and holds end within 6 hours."
              runbook_url: https://github.com/certfence/certfence/blob/main/docs/runbook.md#certfenceresolversfailing
