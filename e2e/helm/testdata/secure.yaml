# Every value that names a Secret.
existingSecret: keys
sessionKey: true
tls: {oauth: certificate, admin: certificate, filter: certificate}
issuer: https://auth.example
loginURL: "https://login.example/start?next=$(HOME)&a='b'"
keyNamespace: shop:auth:test
lease: 300ms
redis:
  mode: sentinel
  acks: 0
  password: {name: redis}
  sentinelPassword: {name: redis, key: sentinel}
  ca: {name: redis}
  clientCertificate: redis
cacheRedis:
  url: redis://cache.example:6379
  password: {name: cache}
issuerFiles:
  - {name: legacy, key: client-secret}
  - {name: certificate, key: ca.crt}
issuers:
  - name: legacy
    ca_file: /etc/tokengate/issuers/certificate/ca.crt
    recheck: 30s
    introspection:
      url: https://127.0.0.1:1/introspect
      client_id: "0123"
      client_secret_file: /etc/tokengate/issuers/legacy/client-secret
