{{- $this := list . "triton" }}
{{- $own := .Values.triton }}
{{- $resources := deepCopy $own.resources }}
{{- if $own.gpus }}{{ $resources = mergeOverwrite $resources (dict "limits" (dict "nvidia.com/gpu" $own.gpus)) }}{{ end }}
{{- $forModels := pick .Values.settings "TONEDOWN_MEMBERS" "TONEDOWN_LANGUAGES" "TONEDOWN_PRECISION" "TONEDOWN_STRATEGIES" "TONEDOWN_PIVOT" "TONEDOWN_PAPERS_DIR" "HF_ENDPOINT" }}
{{- /* NVIDIA's images ask for all of a node's GPUs, and a container that requests none gets what its image asks for. */}}
{{- $noGpu := dict "NVIDIA_VISIBLE_DEVICES" "void" }}
{{- $forModels = merge $forModels $own.buildEnv $noGpu -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  {{- if and $own.gpus (not $own.spareGpu) }}
  strategy: { rollingUpdate: { maxUnavailable: 1, maxSurge: 0 } }
  {{- else }}
  strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  {{- end }}
  minReadySeconds: 20 # the workers look the Service up every ten seconds
  selector:
    matchLabels: {{- include "tonedown.labels" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tonedown.labels" $this | nindent 8 }}
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8002" }
    spec:
      {{- include "tonedown.pod" . | nindent 6 }}
      {{- with $own.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      {{- if ne $own.models "image" }}
      initContainers:
        - name: models # does nothing, and needs no network, where they are built already
          args: [tonedown, models, build]
          resources: {{ toJson $own.resources }}
          {{- include "tonedown.triton" . | nindent 10 }}
          env: {{- include "tonedown.variables" $forModels | indent 12 }}
            {{- with .Values.existingSecret }}
            - { name: HF_TOKEN, valueFrom: { secretKeyRef: { name: {{ quote . }}, key: HF_TOKEN, optional: true } } }
            {{- end }}
      {{- end }}
      containers:
        - name: triton
          args: [tritonserver, --model-repository=/models, --disable-auto-complete-config, --exit-timeout-secs=20]
          resources: {{ toJson $resources }}
          {{- include "tonedown.triton" . | nindent 10 }}
          env:
            - { name: OMP_NUM_THREADS, valueFrom: { resourceFieldRef: { resource: requests.cpu } } }
            - { name: TONEDOWN_CPU_ENGINE, value: {{ .Values.settings.TONEDOWN_CPU_ENGINE | default "auto" | quote }} }
            - { name: TONEDOWN_REQUIRE_GPU, value: {{ gt (int $own.gpus) 0 | quote }} }
            {{- if not (contains "nvidia.com/" (toJson $resources)) }}
            {{- include "tonedown.variables" $noGpu | indent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8000 }
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
          startupProbe: { httpGet: { path: /v2/health/ready, port: http }, periodSeconds: 5, failureThreshold: 120 }
          # Triton calls itself live and ready with a dead model, so this runs each of them.
          livenessProbe: { exec: { command: [tonedown, models, probe] }, periodSeconds: 20, timeoutSeconds: 30, failureThreshold: 3 }
          readinessProbe: { httpGet: { path: /v2/health/ready, port: http }, timeoutSeconds: 5, periodSeconds: 5 }
      volumes:
        - { name: tmp, emptyDir: {} }
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
        {{- if eq $own.models "download" }}
        - { name: models, emptyDir: {} }
        {{- else if eq $own.models "claim" }}
        - name: models
          persistentVolumeClaim: { claimName: {{ required "triton.models is claim, so set triton.claim" $own.claim | quote }} }
        {{- end }}
---
# Headless: a worker opens a channel to every pod, where one address would hold it to a single pod.
apiVersion: v1
kind: Service
metadata: {{- include "tonedown.metadata" $this | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "tonedown.labels" $this | nindent 4 }}
  ports: [{ name: grpc, port: 8001 }]
