{{/* The Deployment and the Service of the API or the desk. It takes a dict of root, component, command, port and scaled. */}}
{{- define "tonedown.server" -}}
{{- $root := .root }}
{{- $this := list $root .component }}
{{- $own := get $root.Values .component -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  {{- if not .scaled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  selector:
    matchLabels: {{- include "tonedown.labels" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tonedown.labels" $this | nindent 8 }}
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: {{ quote .port }} }
    spec:
      {{- include "tonedown.pod" $root | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $root.Values.drainSeconds 20 }}
      containers:
        - name: {{ .component }}
          args: [tonedown, {{ .command }}]
          resources: {{ toJson $own.resources }}
          {{- include "tonedown.worker" $root | nindent 10 }}
          ports: [{ name: http, containerPort: {{ .port }} }]
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } } # until the Service stops sending to it
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5, periodSeconds: 5 }
      {{- include "tonedown.volumes" $root | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "tonedown.labels" $this | nindent 4 }}
  ports: [{ name: http, port: {{ .port }} }]
{{- end }}
