# Envoy as a gateway with tokengate in front of one upstream.
#
# Compose loads this file as it is; `tokengate dev`, the tests and the benchmark
# load it with local addresses. `tokengate generate envoy` writes it with your
# own addresses and filter configuration.

static_resources:
  listeners:
    - name: gateway
      address:
        socket_address: {address: 0.0.0.0, port_value: 8080}
      # Also the most that Envoy buffers of a body while its token is checked.
      per_connection_buffer_limit_bytes: 65536
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: gateway
                codec_type: AUTO # HTTP/1.1 and HTTP/2
                use_remote_address: true

                upgrade_configs: [{upgrade_type: websocket}]

                # The filter does not need these, but with them Envoy's own
                # routes read a path as the upstream will.
                normalize_path: true
                merge_slashes: true
                path_with_escaped_slashes_action: REJECT_REQUEST

                common_http_protocol_options:
                  # Some frameworks read x_auth_subject as x-auth-subject.
                  headers_with_underscores_action: DROP_HEADER

                request_headers_timeout: 10s
                # If the Wasm VM dies, nothing resumes the requests that it had
                # paused, and a route's timeout has not started yet. This ends
                # them. It also ends any other stream that is silent for as long.
                stream_idle_timeout: 30s

                http_filters:
                  - name: tokengate
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                      config:
                        name: tokengate
                        # Answer 503 after a trap, then start a new VM. By
                        # default the worker would refuse requests for good.
                        failure_policy: FAIL_RELOAD
                        vm_config:
                          vm_id: tokengate
                          runtime: envoy.wasm.runtime.v8
                          code:
                            local: {filename: /etc/envoy/tokengate.wasm}
                          # Keeps the key out of this file and of /config_dump.
                          environment_variables:
                            host_env_keys: [TOKENGATE_FILTER_KEY]
                        configuration:
                          "@type": type.googleapis.com/google.protobuf.StringValue
                          value: |
                            {"cluster":"tokengate","key_env":"TOKENGATE_FILTER_KEY","cookie":"sid"}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

                # Do not match routes on the x-auth-* headers: Envoy first picks
                # a route before the filter has replaced what the client sent.
                route_config:
                  name: gateway
                  virtual_hosts:
                    - name: upstream
                      domains: ["*"]
                      routes:
                        - match: {prefix: /}
                          # The timeout covers the whole response. Give routes for
                          # server-sent events and gRPC streams one of 0s.
                          route: {cluster: upstream, timeout: 15s}

                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        json_format:
                          time: "%START_TIME%"
                          request_id: "%REQ(X-REQUEST-ID)%"
                          client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          method: "%REQ(:METHOD)%"
                          # NQ drops the query string, where clients put tokens.
                          path: "%PATH(NQ:PATH)%"
                          status: "%RESPONSE_CODE%"
                          # Why tokengate refused the request or ended the stream, if it
                          # did. With the mode "shadow", why it would have refused.
                          reason: "%FILTER_STATE(wasm.tokengate.reason:PLAIN)%"
                          mode: "%FILTER_STATE(wasm.tokengate.mode:PLAIN)%"
                          flags: "%RESPONSE_FLAGS%"
                          duration_ms: "%DURATION%"

  clusters:
    # The control service's --filter-listen address, over HTTP/1.1. Every address
    # that the name resolves to is used as a replica.
    - name: tokengate
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      connect_timeout: 1s
      # Pass over a replica that is frozen or cut off from Redis. When all fail,
      # Envoy uses them all, so the filter still hears why.
      health_checks:
        - http_health_check: {path: /readyz}
          timeout: 0.5s
          interval: 0.5s
          no_traffic_interval: 1s
          unhealthy_threshold: 2
          healthy_threshold: 1
      # Pass over one that refuses connections, without waiting for those checks.
      outlier_detection:
        split_external_local_origin_errors: true
        consecutive_local_origin_failure: 2
        enforcing_consecutive_5xx: 0
        enforcing_success_rate: 0
        max_ejection_percent: 100
        interval: 1s
        base_ejection_time: 2s
        max_ejection_time: 10s
      # By default an ejection may take a second to reach the workers.
      common_lb_config: {update_merge_window: 0s}
      load_assignment:
        cluster_name: tokengate
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: tokengate, port_value: 8083}

    # Your service. It trusts the x-auth-* headers, so only Envoy may reach it.
    - name: upstream
      type: STRICT_DNS
      dns_lookup_family: V4_PREFERRED
      connect_timeout: 1s
      load_assignment:
        cluster_name: upstream
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: upstream, port_value: 8000}

# The admin port asks for no credentials and can stop Envoy: keep it on loopback.
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 9901}

overload_manager:
  resource_monitors:
    - name: envoy.resource_monitors.global_downstream_max_connections
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
        max_active_downstream_connections: 50000
