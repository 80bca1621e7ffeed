{{- with .Values.policy }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tonedown.metadata" (list $ "policy") | nindent 2 }}
data:
  policy.toml: {{ toJson . }}
{{- end }}
