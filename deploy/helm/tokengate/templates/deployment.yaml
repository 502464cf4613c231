{{- $files := include "tokengate.files" . | fromYaml }}
{{- $probeScheme := ternary "HTTP" "HTTPS" (empty .Values.tls.admin) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tokengate.metadata" . | nindent 2 }}
spec:
  {{- if not (kindIs "invalid" .Values.replicas) }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "tokengate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "tokengate.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "tokengate.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "tokengate.name" . | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false # Services named tokengate-* would set TOKENGATE_* variables
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      # The preStop hook's 5 s, 1.5 s of notice to proxies, and 20 s for calls under way.
      terminationGracePeriodSeconds: 30
      containers:
        - name: tokengate
          image: {{ include "tokengate.image" .Values.image | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args: [serve]
          env:
            # Not a flag, so that `tokengate doctor` in the pod reads it too.
            - name: TOKENGATE_CONFIG
              value: /etc/tokengate/config.yaml
            {{- range $setting, $_ := $files }}
            - name: TOKENGATE_{{ $setting | upper | replace "-" "_" }}_FILE
              value: /etc/tokengate/{{ $setting }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- range $name, $listener := include "tokengate.listeners" . | fromYaml }}
            - {name: {{ $name }}, containerPort: {{ $listener.port }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $probeScheme }}}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $probeScheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
          # A Redis failover fails this on every replica at once, so it allows 30 s for one.
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: {{ $probeScheme }}}
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 10
          lifecycle:
            preStop:
              sleep: {seconds: 5} # calls keep coming until every node has heard that the pod is leaving
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /etc/tokengate, readOnly: true}
      volumes:
        - name: files
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: {{ include "tokengate.name" . | quote }}}
              {{- range $setting, $source := $files }}
              - secret: {name: {{ $source.name | quote }}, items: [{key: {{ $source.key | quote }}, path: {{ $setting }}}]}
              {{- end }}
              {{- range .Values.issuerFiles }}
              - secret: {name: {{ .name | quote }}, items: [{key: {{ .key | quote }}, path: {{ printf "issuers/%s/%s" .name .key | quote }}}]}
              {{- end }}
      {{- with .Values.spreadOver }}
      topologySpreadConstraints:
        {{- range . }}
        - topologyKey: {{ . | quote }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "tokengate.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- range $name, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $name $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
