{{- range $role := list "classify" "rewrite" }}
{{- $this := list $ $role }}
{{- $own := get $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  {{- if not $.Values.keda.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  selector:
    matchLabels: {{- include "tonedown.labels" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tonedown.labels" $this | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      {{- include "tonedown.pod" $ | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 20 }}
      {{- if $.Values.createTopics }}
      initContainers:
        - name: topics
          args: [tonedown, topics, create]
          resources: {{ toJson $own.resources }}
          {{- include "tonedown.worker" $ | nindent 10 }}
      {{- end }}
      containers:
        - name: {{ $role }}
          args: [tonedown, worker, --role, {{ $role }}]
          resources: {{ toJson $own.resources }}
          {{- include "tonedown.worker" $ | nindent 10 }}
          ports: [{ name: metrics, containerPort: 9464 }]
          startupProbe: { httpGet: { path: /healthz, port: metrics }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: metrics }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: metrics }, timeoutSeconds: 5, periodSeconds: 5 }
      {{- include "tonedown.volumes" $ | nindent 6 }}
{{- end }}
