{{/* The service's --config file. */}}
{{- define "tokengate.config" -}}
{{- $values := .Values }}
{{- $ownURL := printf "%s://%s.%s.svc:8081" (ternary "http" "https" (empty $values.tls.oauth)) (include "tokengate.name" .) .Release.Namespace }}
{{- $config := dict "issuer" ($values.issuer | default $ownURL) }}
{{- range $listener := include "tokengate.listeners" . | fromYaml }}
  {{- $_ := set $config (print $listener.prefix "listen") (print ":" $listener.port) }}
{{- end }}
{{- range $name, $value := dict "login-url" $values.loginURL "namespace" $values.keyNamespace "lease" $values.lease "issuers" $values.issuers }}
  {{- if $value }}{{ $_ := set $config $name $value }}{{ end }}
{{- end }}
{{- $_ := required "redis.url is required: the chart runs no Redis" $values.redis.url }}
{{- range $name, $redis := dict "redis" $values.redis "cache-redis" $values.cacheRedis }}
  {{- if regexMatch "://.*:.*@|password=" $redis.url }}
    {{- fail (printf "the URL of %s must not hold a password: name its Secret in password.name" $name) }}
  {{- else if $redis.url }}
    {{- $_ := set $config $name $redis.url }}
    {{- $_ := set $config (print $name "-mode") $redis.mode }}
  {{- end }}
{{- end }}
{{- if not (kindIs "invalid" $values.redis.acks) }}{{ $_ := set $config "redis-acks" $values.redis.acks }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{/* The Secret and key of each setting that is read from a file. It gives both the mounts and the variables. */}}
{{- define "tokengate.files" -}}
{{- $values := .Values }}
{{- $files := dict }}
{{- range list "secret" "admin-key" "filter-key" (ternary "session-key" "" $values.sessionKey) | compact }}
  {{- $_ := set $files . (dict "name" ($values.existingSecret | default (include "tokengate.name" $)) "key" .) }}
{{- end }}
{{- $certificates := dict }}
{{- range $name, $listener := include "tokengate.listeners" . | fromYaml }}
  {{- $_ := set $certificates (print $listener.prefix "tls") (get $values.tls $name) }}
{{- end }}
{{- range $name, $redis := dict "redis" $values.redis "cache-redis" $values.cacheRedis }}
  {{- $_ := set $certificates $name $redis.clientCertificate }}
  {{- range $suffix, $source := dict "-password" $redis.password "-sentinel-password" $redis.sentinelPassword "-ca" $redis.ca }}
    {{- if $source.name }}{{ $_ := set $files (print $name $suffix) $source }}{{ end }}
  {{- end }}
{{- end }}
{{- range $name, $secret := $certificates }}
  {{- if $secret }}
    {{- $_ := set $files (print $name "-cert") (dict "name" $secret "key" "tls.crt") }}
    {{- $_ := set $files (print $name "-key") (dict "name" $secret "key" "tls.key") }}
  {{- end }}
{{- end }}
{{- toYaml $files }}
{{- end }}
