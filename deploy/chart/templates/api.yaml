{{- $this := list . "api" }}
{{- $api := .Values.api }}
{{- $scaled := gt (int $api.maxReplicas) (int $api.replicas) }}
{{- if $api.replicas }}
{{- if not (or .Values.existingSecret .Values.settings.TONEDOWN_API_ALLOW_ANONYMOUS) }}
{{- fail "the API needs existingSecret with TONEDOWN_API_KEYS, or settings.TONEDOWN_API_ALLOW_ANONYMOUS" }}
{{- end }}
{{ include "tonedown.server" (dict "root" . "component" "api" "command" "serve" "port" 8470 "scaled" $scaled) }}
{{- if $scaled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "tonedown.name" $this }} }
  minReplicas: {{ $api.replicas }}
  maxReplicas: {{ $api.maxReplicas }}
  metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } } }]
{{- end }}
{{- end }}
