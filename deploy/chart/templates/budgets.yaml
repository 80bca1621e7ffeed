{{- range $component := concat (list "classify" "rewrite" "triton") (ternary (list "api") (list) (gt (int .Values.api.replicas) 0)) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tonedown.metadata" (list $ $component) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tonedown.labels" (list $ $component) | nindent 6 }}
{{- end }}
