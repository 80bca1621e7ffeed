{{- $optional := list (.Values.api.replicas | empty | ternary "" "api") (.Values.desk.replicas | empty | ternary "" "desk") }}
{{- range $component := concat (list "classify" "rewrite" "triton") (compact $optional) }}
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
