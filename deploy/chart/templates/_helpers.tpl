{{/* Each of these takes (list $ component). */}}
{{- define "tonedown.name" -}}
{{ (first .).Release.Name | trunc 50 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "tonedown.labels" -}}
app.kubernetes.io/name: tonedown
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tonedown.metadata" -}}
name: {{ include "tonedown.name" . }}
labels: {{- include "tonedown.labels" . | nindent 2 }}
{{- end }}

{{/* These take $. */}}
{{- define "tonedown.variables" -}}
{{- range $name, $value := . }}
- name: {{ $name }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}

{{- define "tonedown.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false {{- /* a Service named tonedown-triton would set variables that begin like ours */}}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  { runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
{{- end }}

{{- define "tonedown.container" -}}
securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
{{- end }}

{{- define "tonedown.worker" -}}
{{- $v := .Values }}
{{- $own := dict "TONEDOWN_BROKERS" $v.brokers "TONEDOWN_REDIS_URL" $v.redisUrl "TONEDOWN_TOPIC" $v.topic }}
{{- $_ := set $own "TONEDOWN_PARTITIONS" $v.partitions }}
{{- $_ := set $own "TONEDOWN_API_HOST" "0.0.0.0" }}
{{- $_ := set $own "TONEDOWN_DESK_HOST" "0.0.0.0" }}
{{- $_ := set $own "TONEDOWN_DRAIN_TIMEOUT" $v.drainSeconds }}
{{- $_ := set $own "TONEDOWN_TRITON_URL" (printf "%s:8001" (include "tonedown.name" (list . "triton"))) }}
{{- if $v.existingSecret }}{{ $_ := set $own "TONEDOWN_SECRETS_DIR" "/secrets" }}{{ end }}
{{- if $v.policy }}{{ $_ := set $own "TONEDOWN_POLICY" "/policy/policy.toml" }}{{ end -}}
image: {{ $v.images.worker | quote }}
{{ include "tonedown.container" . }}
env: {{- include "tonedown.variables" (mergeOverwrite $own $v.settings) | indent 2 }}
volumeMounts:
  - { name: tmp, mountPath: /tmp }
  {{- if $v.existingSecret }}
  - { name: secrets, mountPath: /secrets, readOnly: true }
  {{- end }}
  {{- if $v.policy }}
  - { name: policy, mountPath: /policy, readOnly: true }
  {{- end }}
{{- end }}

{{- define "tonedown.volumes" -}}
volumes:
  - { name: tmp, emptyDir: {} }
  {{- with .Values.existingSecret }}
  - { name: secrets, secret: { secretName: {{ quote . }} } }
  {{- end }}
  {{- if .Values.policy }}
  - { name: policy, configMap: { name: {{ include "tonedown.name" (list . "policy") }} } }
  {{- end }}
{{- end }}

{{- define "tonedown.triton" -}}
image: {{ .Values.images.triton | quote }}
{{ include "tonedown.container" . }}
volumeMounts:
  - { name: tmp, mountPath: /tmp }
  - { name: shm, mountPath: /dev/shm }
  {{- if ne .Values.triton.models "image" }}
  - { name: models, mountPath: /models }
  {{- end }}
{{- end }}
