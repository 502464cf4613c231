# Every value that concerns the cluster alone.
image:
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
imagePullSecrets: [{name: registry}]
replicas: 5
podDisruptionBudget: {maxUnavailable: 40%}
networkPolicy:
  oauth: [{ipBlock: {cidr: 192.0.2.0/24}}]
  admin: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  filter: [{namespaceSelector: {}, podSelector: {matchLabels: {istio: ingressgateway}}}]
resources: {limits: {cpu: 2}}
spreadOver: [example.test/rack]
podAnnotations: {prometheus.io/scrape: "true", note: "two\nlines: {{ .Values }}"}
podLabels: {team: "007", app.kubernetes.io/name: must-not-break-the-selector}
serviceAnnotations: {note: "a: b"}
extraEnv: [{name: GOMEMLIMIT, value: 600MiB}]
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: spot, operator: DoesNotExist}]}}
priorityClassName: urgent
