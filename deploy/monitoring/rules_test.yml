# Run by "promtool test rules". Each alert is seen quiet, and then firing for only the series that deserve it.

rule_files: [rules.yml]
evaluation_interval: 15s

tests:
  - name: 503s fire, and clients' own mistakes do not
    interval: 15s
    input_series:
      - {series: 'tokengate_refused_store_down_total{job="envoy"}', values: 0+5x20}
      - {series: 'tokengate_refused_overloaded_total{job="envoy"}', values: 0 1x19}
      - {series: 'tokengate_refused_expired_total{job="envoy"}', values: 0+500x20}
    alert_rule_test:
      - {alertname: TokengateRefusingWith503, eval_time: 1m}
      - alertname: TokengateRefusingWith503
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: envoy, reason: store_down}
            exp_annotations:
              summary: Proxies are answering 503 store_down.
              action: Run "tokengate doctor". The reason names the part at fault; see docs/outages.md.

  - name: one rejected key fires
    interval: 15s
    input_series:
      - {series: 'tokengate_refused_filter_key_rejected_total{job="envoy"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: TokengateFilterKeyRejected, eval_time: 2m}
      - alertname: TokengateFilterKeyRejected
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: envoy}
            exp_annotations:
              summary: The service rejects a proxy's filter key.
              action: Put the proxy's key back in the service's TOKENGATE_FILTER_KEY list, or restart the proxy with a current one.

  - name: sync age is judged against the lease
    interval: 15s
    input_series:
      - {series: 'tokengate_lease_seconds{job="tokengate"}', values: 0.25x60}
      - {series: 'tokengate_sync_age_milliseconds_bucket{job="near", le="250"}', values: 0+10x60}
      - {series: 'tokengate_sync_age_milliseconds_bucket{job="near", le="500"}', values: 0+10x60}
      - {series: 'tokengate_sync_age_milliseconds_bucket{job="near", le="+Inf"}', values: 0+10x60}
      - {series: 'tokengate_sync_age_milliseconds_bucket{job="far", le="250"}', values: 0+5x60}
      - {series: 'tokengate_sync_age_milliseconds_bucket{job="far", le="500"}', values: 0+10x60}
      - {series: 'tokengate_sync_age_milliseconds_bucket{job="far", le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {alertname: TokengateStaleSyncs, eval_time: 4m}
      - alertname: TokengateStaleSyncs
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: far}
            exp_annotations:
              summary: Busy workers outlive their leases, so requests wait for syncs.
              action: Look at the service's latency and the path to it. Raise --lease if it is far from the proxies.

  - name: the last replica goes
    interval: 15s
    input_series:
      - {series: 'tokengate_lease_seconds{instance="a"}', values: 0.25 stale}
      - {series: 'tokengate_lease_seconds{instance="b"}', values: 0.25x20 stale}
    alert_rule_test:
      - {alertname: TokengateServiceDown, eval_time: 5m}
      - alertname: TokengateServiceDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the service is being scraped.
              action: Read the replicas' logs. If they are well, check that Prometheus can reach --admin-listen.

  - name: one replica cannot read the log
    interval: 15s
    input_series:
      - {series: 'tokengate_change_log_read_age_seconds{instance="a"}', values: 0+15x20}
      - {series: 'tokengate_change_log_read_age_seconds{instance="b"}', values: 0.1x20}
    alert_rule_test:
      - {alertname: TokengateChangeLogUnread, eval_time: 1m}
      - alertname: TokengateChangeLogUnread
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot read the change log, and grants no leases.
              action: Its log has the cause. Usually Redis is out of reach, or has too few replicas for --redis-acks.

  - name: revokes are judged against the lease
    interval: 15s
    input_series:
      - {series: 'tokengate_lease_seconds{job="short"}', values: 0.25x60}
      - {series: 'tokengate_lease_seconds{job="long"}', values: 2x60}
      - {series: 'tokengate_revoke_duration_seconds_bucket{job="short", route="/v1/revocations", le="1.5"}', values: 0+0x60}
      - {series: 'tokengate_revoke_duration_seconds_bucket{job="short", route="/v1/revocations", le="2.5"}', values: 0+1x60}
      - {series: 'tokengate_revoke_duration_seconds_bucket{job="short", route="/v1/revocations", le="+Inf"}', values: 0+1x60}
      - {series: 'tokengate_revoke_duration_seconds_bucket{job="long", route="/v1/revocations", le="1.5"}', values: 0+0x60}
      - {series: 'tokengate_revoke_duration_seconds_bucket{job="long", route="/v1/revocations", le="2.5"}', values: 0+1x60}
      - {series: 'tokengate_revoke_duration_seconds_bucket{job="long", route="/v1/revocations", le="+Inf"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: TokengateSlowRevokes, eval_time: 9m}
      - alertname: TokengateSlowRevokes
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: short, route: /v1/revocations}
            exp_annotations:
              summary: Revokes at /v1/revocations take far longer than the lease.
              action: Look at the latency of Redis and of its replicas, and for a replica of the service with a longer --lease.

  - name: a breaker fires only while it is open and calls fail
    interval: 15s
    input_series:
      - {series: 'tokengate_provider_breaker_open{issuer="down"}', values: 1x20}
      - {series: 'tokengate_provider_breaker_open{issuer="unused"}', values: 1x20}
      - {series: 'tokengate_provider_breaker_open{issuer="flaky"}', values: 0x20}
      - {series: 'tokengate_provider_calls_total{issuer="down", outcome="failed"}', values: 5+9x20}
      - {series: 'tokengate_provider_calls_total{issuer="unused", outcome="failed"}', values: 5+0x20}
      - {series: 'tokengate_provider_calls_total{issuer="flaky", outcome="failed"}', values: 5+1x20}
    alert_rule_test:
      - {alertname: TokengateBreakerOpen, eval_time: 1m}
      - alertname: TokengateBreakerOpen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, issuer: down}
            exp_annotations:
              summary: Introspection at down keeps failing, so its new tokens get 503.
              action: Run "tokengate doctor", which calls the provider with the service's credentials.

  - name: key fetches must keep failing
    interval: 15s
    input_series:
      - {series: 'tokengate_provider_calls_total{issuer="down", call="keys", outcome="failed"}', values: 0+3x60}
      - {series: 'tokengate_provider_calls_total{issuer="once", call="keys", outcome="failed"}', values: 0 1x59}
      - {series: 'tokengate_provider_calls_total{issuer="well", call="keys", outcome="ok"}', values: 0+1x60}
    alert_rule_test:
      - {alertname: TokengateKeyFetchesFailing, eval_time: 9m}
      - alertname: TokengateKeyFetchesFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, issuer: down}
            exp_annotations:
              summary: The keys of down cannot be fetched. The last good ones stay in use for up to a day.
              action: Run "tokengate doctor", and check the issuer's jwks_url.

  - name: a Bloom filter at capacity is not overfull
    interval: 15s
    input_series:
      - {series: 'tokengate_worker_bloom_fill_ratio{job="full"}', values: 0.5x130}
      - {series: 'tokengate_worker_bloom_fill_ratio{job="over"}', values: 0.7x130}
    alert_rule_test:
      - {alertname: TokengateBloomFilterFull, eval_time: 29m}
      - alertname: TokengateBloomFilterFull
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, job: over}
            exp_annotations:
              summary: A worker's Bloom filter is overfull, so more unknown tokens cost a check.
              action: Search the service's log for "Bloom snapshot". Past nine million live tokens this is expected.

  - name: Redis is down if any replica says so
    interval: 15s
    input_series:
      - {series: 'tokengate_redis_up{redis="main", address="a", instance="1"}', values: 0x20}
      - {series: 'tokengate_redis_up{redis="main", address="a", instance="2"}', values: 1x20}
      - {series: 'tokengate_redis_up{redis="main", address="b", instance="1"}', values: 1x20}
    alert_rule_test:
      - {alertname: TokengateRedisDown, eval_time: 45s}
      - alertname: TokengateRedisDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, redis: main, address: a}
            exp_annotations:
              summary: The main Redis at a does not answer a replica.
              action: Restore or fail over that primary, or mend the path to it; see docs/outages.md.

  - name: memory fires above 80%, once for all replicas, and never with no limit
    interval: 15s
    input_series:
      - {series: 'tokengate_redis_memory_used_bytes{redis="main", address="a", instance="1"}', values: 81x30}
      - {series: 'tokengate_redis_memory_limit_bytes{redis="main", address="a", instance="1"}', values: 100x30}
      - {series: 'tokengate_redis_memory_used_bytes{redis="main", address="a", instance="2"}', values: 81x30}
      - {series: 'tokengate_redis_memory_limit_bytes{redis="main", address="a", instance="2"}', values: 100x30}
      - {series: 'tokengate_redis_memory_used_bytes{redis="main", address="b", instance="1"}', values: 80x30}
      - {series: 'tokengate_redis_memory_limit_bytes{redis="main", address="b", instance="1"}', values: 100x30}
      - {series: 'tokengate_redis_memory_used_bytes{redis="main", address="c", instance="1"}', values: 81x30}
      - {series: 'tokengate_redis_memory_limit_bytes{redis="main", address="c", instance="1"}', values: 0x30}
    alert_rule_test:
      - {alertname: TokengateRedisMemoryHigh, eval_time: 4m}
      - alertname: TokengateRedisMemoryHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, redis: main, address: a}
            exp_annotations:
              summary: The main Redis at a uses 81% of its memory limit.
              action: Raise maxmemory, or shorten sessions. POST /v1/sweeps finds the largest keys.

  - name: one eviction fires, and old ones do not
    interval: 15s
    input_series:
      - {series: 'tokengate_redis_evicted_keys_total{redis="main", address="a"}', values: 7x9 8x10}
      - {series: 'tokengate_redis_evicted_keys_total{redis="cache", address="b"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: TokengateRedisEvicting, eval_time: 2m}
      - alertname: TokengateRedisEvicting
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, redis: main, address: a}
            exp_annotations:
              summary: The main Redis at a has evicted keys, which may have been sessions or revocations.
              action: Set maxmemory-policy to noeviction, raise maxmemory, and repeat the recent revocations in the audit log.

  - name: an eviction from the cache is a warning
    interval: 15s
    input_series:
      - {series: 'tokengate_redis_evicted_keys_total{redis="cache", address="a"}', values: 7x9 8x10}
      - {series: 'tokengate_redis_evicted_keys_total{redis="main", address="b"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: TokengateCacheEvicting, eval_time: 2m}
      - alertname: TokengateCacheEvicting
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, redis: cache, address: a}
            exp_annotations:
              summary: The cache Redis at a has evicted keys, so some rate limits start afresh.
              action: Raise its maxmemory.

  - name: one refused write fires
    interval: 15s
    input_series:
      - {series: 'tokengate_redis_oom_errors_total{redis="main", address="a"}', values: 7x9 8x10}
    alert_rule_test:
      - {alertname: TokengateRedisOutOfMemory, eval_time: 2m}
      - alertname: TokengateRedisOutOfMemory
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, redis: main, address: a}
            exp_annotations:
              summary: The main Redis at a is full and refuses writes.
              action: Raise maxmemory. Checks and revocations still work; logins, refreshes and rate limits may not.

  - name: one key with no TTL fires
    interval: 15s
    input_series:
      - {series: 'tokengate_sweep_no_ttl_keys{job="tokengate"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: TokengateKeysWithoutTTL, eval_time: 2m}
      - alertname: TokengateKeysWithoutTTL
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: tokengate}
            exp_annotations:
              summary: The last sweep found keys that will never expire.
              action: GET /v1/sweeps/latest names them. Find what wrote them, give them a TTL, and sweep again.

  - name: sweeps have stopped, or never began
    interval: 15s
    input_series:
      - {series: 'tokengate_lease_seconds{job="fresh"}', values: 0.25x250}
      - {series: 'tokengate_lease_seconds{job="never"}', values: 0.25x250}
      - {series: 'tokengate_lease_seconds{job="stopped"}', values: 0.25x250}
      - {series: 'tokengate_sweep_timestamp_seconds{job="fresh"}', values: -80000x250}
      - {series: 'tokengate_sweep_timestamp_seconds{job="stopped"}', values: -100000x250}
    alert_rule_test:
      - {alertname: TokengateSweepOverdue, eval_time: 59m}
      - alertname: TokengateSweepOverdue
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, job: never}
            exp_annotations:
              summary: The daily sweep has not run.
              action: Call POST /v1/sweeps, and read the service's log if it fails.
          - exp_labels: {severity: warning, job: stopped}
            exp_annotations:
              summary: The daily sweep has not run.
              action: Call POST /v1/sweeps, and read the service's log if it fails.
