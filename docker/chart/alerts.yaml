# Prometheus's rules for the gateways of one tree. docs/monitoring.md explains the metrics.
groups:
  - name: pgkeeper
    rules:
      - alert: GatewayUnready       # /readyz and the log say why.
        expr: up{job="pgkeeper"} == 0 or pgkeeper_ready == 0
        for: 1m
      - alert: CommitsLost          # A failover or a restore. `pgkeeper status` says what is gone.
        expr: time() - pgkeeper_recovery_time_seconds < 3600
      - alert: StandbyNotConfirming # Commits were synchronous earlier in the day, and are not now.
        expr: pgkeeper_commits_synchronous < max_over_time(pgkeeper_commits_synchronous[1d])
        for: 1m
      - alert: GatewayLost          # `pgkeeper status` says which, and when.
        expr: pgkeeper_gateways_lost > 0 and pgkeeper_gateways < max_over_time(pgkeeper_gateways[1h])
        for: 5m
      - alert: RequestsRefused      # Overload, or trouble with PostgreSQL.
        expr: rate(pgkeeper_http_responses_total{code=~"429|503|504"}[1m]) > 0
        for: 5m
      - alert: CommitsSlow          # PostgreSQL's disk or its synchronous standby.
        expr: histogram_quantile(0.99, rate(pgkeeper_commit_duration_seconds_bucket[5m])) > 0.1
        for: 10m
      - alert: SnapshotsBehind      # The log grows untrimmed, and a restart takes longer.
        expr: pgkeeper_leader == 1 and pgkeeper_zxid - pgkeeper_snapshot_zxid > 1000000
        for: 10m
      - alert: FollowerBehind       # Its reads wait until it has caught up.
        expr: pgkeeper_follower_lag_transactions > 10000
        for: 2m
      - alert: TreeFilling          # Delete nodes, or add memory and raise --max-tree-bytes.
        expr: pgkeeper_tree_bytes > 0.75 * pgkeeper_tree_limit_bytes
        for: 1m
      - alert: QuotaFilling         # Have the application delete nodes, or raise its quota.
        expr: pgkeeper_quota_used > 0.9 * pgkeeper_quota_hard_limit or pgkeeper_quota_used > pgkeeper_quota_soft_limit
        for: 5m
      - alert: ClientsDropped       # /v1/connections shows who holds the memory.
        expr: increase(pgkeeper_client_memory_drops_total[10m]) > 0
      - alert: PostgresLoginFails   # Perhaps the password has expired. `pgkeeper status` says.
        expr: pgkeeper_postgres_login_ok == 0
        for: 1m
      - alert: CertificateExpiring  # Renew it. The gateway reads the new files by itself.
        expr: pgkeeper_tls_certificate_expiry_seconds - time() < 14 * 86400
