# docs/kubernetes.md shows these in use. No value is a secret: each names a Secret
# that is already in the release's namespace.

image:
  repository: "" # required: build the Dockerfile, and push it to your registry
  tag: latest
  digest: "" # sha256:..., in place of the tag
  pullPolicy: ""
imagePullSecrets: []

replicas: 2

# The Secret with the keys "secret", "admin-key" and "filter-key". By default it has the Service's name.
existingSecret: ""
# Whether it also has "session-key".
sessionKey: false

# The settings of docs/service.md. What is empty has the service's default.
issuer: "" # the public URL of the OAuth endpoints; by default the Service's own
loginURL: ""
keyNamespace: "" # --namespace
lease: ""

redis:
  url: "" # required; docs/redis.md has its forms
  mode: single
  acks: null
  password: {name: "", key: password}
  sentinelPassword: {name: "", key: password}
  ca: {name: "", key: ca.crt}
  clientCertificate: "" # a Secret with tls.crt and tls.key

# A Redis of their own for rate limits and introspection answers.
cacheRedis:
  url: ""
  mode: single
  password: {name: "", key: password}
  sentinelPassword: {name: "", key: password}
  ca: {name: "", key: ca.crt}
  clientCertificate: ""

# Outside identity providers, as in docs/providers.md.
issuers: []
# Files for their client_secret_file and ca_file. {name: N, key: K} puts that key
# of that Secret at /etc/tokengate/issuers/N/K.
issuerFiles: []

# For each listener that is to speak TLS, a Secret with tls.crt and tls.key.
tls:
  oauth: ""
  admin: ""
  filter: ""

# Who may reach each port, as NetworkPolicy peers. An empty list means nobody.
networkPolicy:
  enabled: true
  oauth: [{namespaceSelector: {}}] # every pod
  admin: [] # login services, and Prometheus
  filter: [] # the proxies

# The memory is that of docs/bounds.md. There is no CPU limit, as a throttled replica renews leases late.
resources:
  requests: {cpu: 250m, memory: 1Gi}
  limits: {memory: 1Gi}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Replicas go to different zones and nodes where they can.
spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
podLabels: {}
serviceAnnotations: {}
extraEnv: [] # such as HTTPS_PROXY or GOMEMLIMIT
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
