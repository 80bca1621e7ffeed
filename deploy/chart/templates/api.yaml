{{- $this := list . "api" }}
{{- $api := .Values.api }}
{{- $scaled := gt (int $api.maxReplicas) (int $api.replicas) }}
{{- if $api.replicas }}
{{- if not (or .Values.existingSecret .Values.settings.TONEDOWN_API_ALLOW_ANONYMOUS) }}
{{- fail "the API needs existingSecret with TONEDOWN_API_KEYS, or settings.TONEDOWN_API_ALLOW_ANONYMOUS" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  {{- if not $scaled }}
  replicas: {{ $api.replicas }}
  {{- end }}
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  selector:
    matchLabels: {{- include "tonedown.labels" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tonedown.labels" $this | nindent 8 }}
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8470" }
    spec:
      {{- include "tonedown.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      containers:
        - name: api
          args: [tonedown, serve]
          resources: {{ toJson $api.resources }}
          {{- include "tonedown.worker" . | nindent 10 }}
          ports: [{ name: http, containerPort: 8470 }]
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } } # until the Service stops sending to it
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5, periodSeconds: 5 }
      {{- include "tonedown.volumes" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "tonedown.labels" $this | nindent 4 }}
  ports: [{ name: http, port: 8470 }]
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
