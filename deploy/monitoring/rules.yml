# Prometheus rules for tokengate. docs/monitoring.md explains the metrics.
# Every replica reports Redis's figures, so those alerts group the replicas together.

groups:
  - name: tokengate-proxies
    rules:
      # A Wasm filter's metrics can have no labels, so the reason is part of the name.
      - record: reason:tokengate_refused:total
        expr: label_replace({__name__=~"tokengate_refused_.+_total"}, "reason", "$1", "__name__", "tokengate_refused_(.+)_total")

      - alert: TokengateRefusingWith503
        expr: sum by (job, reason) (rate(reason:tokengate_refused:total{reason=~"control_unreachable|store_down|issuer_down|overloaded|internal"}[1m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Proxies are answering 503 {{ $labels.reason }}.
          action: Run "tokengate doctor". The reason names the part at fault; see docs/outages.md.

      - alert: TokengateFilterKeyRejected
        expr: sum by (job) (increase(tokengate_refused_filter_key_rejected_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The service rejects a proxy's filter key.
          action: Put the proxy's key back in the service's TOKENGATE_FILTER_KEY list, or restart the proxy with a current one.

      - alert: TokengateStaleSyncs
        expr: histogram_quantile(0.9, sum by (job, le) (rate(tokengate_sync_age_milliseconds_bucket[2m]))) / 1000 > scalar(max(tokengate_lease_seconds))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Busy workers outlive their leases, so requests wait for syncs.
          action: Look at the service's latency and the path to it. Raise --lease if it is far from the proxies.

  - name: tokengate-service
    rules:
      - alert: TokengateServiceDown
        expr: absent(tokengate_lease_seconds)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the service is being scraped.
          action: Read the replicas' logs. If they are well, check that Prometheus can reach --admin-listen.

      - alert: TokengateChangeLogUnread
        expr: tokengate_change_log_read_age_seconds > 10
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the change log, and grants no leases."
          action: Its log has the cause. Usually Redis is out of reach, or has too few replicas for --redis-acks.

      - alert: TokengateSlowRevokes
        expr: histogram_quantile(0.9, sum by (job, route, le) (rate(tokengate_revoke_duration_seconds_bucket[5m]))) > on (job) group_left 2 * max by (job) (tokengate_lease_seconds) + 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Revokes at {{ $labels.route }} take far longer than the lease.
          action: Look at the latency of Redis and of its replicas, and for a replica of the service with a longer --lease.

      - alert: TokengateBreakerOpen
        # A breaker that no token needs stays open, however well the provider is.
        expr: max by (job, issuer) (tokengate_provider_breaker_open) == 1 and sum by (job, issuer) (rate(tokengate_provider_calls_total{outcome="failed"}[5m])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Introspection at {{ $labels.issuer }} keeps failing, so its new tokens get 503.
          action: Run "tokengate doctor", which calls the provider with the service's credentials.

      - alert: TokengateKeyFetchesFailing
        expr: sum by (job, issuer) (rate(tokengate_provider_calls_total{call="keys", outcome="failed"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The keys of {{ $labels.issuer }} cannot be fetched. The last good ones stay in use for up to a day.
          action: Run "tokengate doctor", and check the issuer's jwks_url.

      - alert: TokengateBloomFilterFull
        expr: max by (job) (tokengate_worker_bloom_fill_ratio) > 0.6
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A worker's Bloom filter is overfull, so more unknown tokens cost a check.
          action: Search the service's log for "Bloom snapshot". Past nine million live tokens this is expected.

  - name: tokengate-redis
    rules:
      - alert: TokengateRedisDown
        expr: min by (job, redis, address) (tokengate_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.redis }} Redis at {{ $labels.address }} does not answer a replica.
          action: Restore or fail over that primary, or mend the path to it; see docs/outages.md.

      - alert: TokengateRedisMemoryHigh
        expr: max by (job, redis, address) (tokengate_redis_memory_used_bytes / (tokengate_redis_memory_limit_bytes > 0)) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.redis }} Redis at {{ $labels.address }} uses {{ $value | humanizePercentage }} of its memory limit.
          action: Raise maxmemory, or shorten sessions. POST /v1/sweeps finds the largest keys.

      - alert: TokengateRedisEvicting
        expr: max by (job, redis, address) (increase(tokengate_redis_evicted_keys_total{redis="main"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The main Redis at {{ $labels.address }} has evicted keys, which may have been sessions or revocations.
          action: Set maxmemory-policy to noeviction, raise maxmemory, and repeat the recent revocations in the audit log.

      - alert: TokengateCacheEvicting
        expr: max by (job, redis, address) (increase(tokengate_redis_evicted_keys_total{redis="cache"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The cache Redis at {{ $labels.address }} has evicted keys, so some rate limits start afresh.
          action: Raise its maxmemory.

      - alert: TokengateRedisOutOfMemory
        expr: max by (job, redis, address) (increase(tokengate_redis_oom_errors_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.redis }} Redis at {{ $labels.address }} is full and refuses writes.
          action: Raise maxmemory. Checks and revocations still work; logins, refreshes and rate limits may not.

      - alert: TokengateKeysWithoutTTL
        expr: max by (job) (tokengate_sweep_no_ttl_keys) > 0
        labels: {severity: warning}
        annotations:
          summary: The last sweep found keys that will never expire.
          action: GET /v1/sweeps/latest names them. Find what wrote them, give them a TTL, and sweep again.

      - alert: TokengateSweepOverdue
        # The second part is for an installation that has no report at all.
        expr: time() - max by (job) (tokengate_sweep_timestamp_seconds) > 25 * 3600 or (max by (job) (tokengate_lease_seconds) unless max by (job) (tokengate_sweep_timestamp_seconds))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The daily sweep has not run.
          action: Call POST /v1/sweeps, and read the service's log if it fails.
