{{- if .Values.keda.enabled }}
{{- $flagged := .Values.settings.TONEDOWN_FLAGGED_TOPIC | default (printf "%s.flagged" .Values.topic) }}
{{- /* KEDA runs in a namespace of its own, where a short name means nothing. */}}
{{- $brokers := list }}
{{- range splitList "," .Values.brokers }}
{{- $brokers = append $brokers (regexReplaceAll "^([^.:\\[]+):" (trim .) (printf "${1}.%s.svc:" $.Release.Namespace)) }}
{{- end }}
{{- range $role, $topic := dict "classify" .Values.topic "rewrite" $flagged }}
{{- $own := get $.Values $role }}
{{- $most := min $own.maxReplicas $.Values.partitions }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "tonedown.metadata" (list $ $role) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ include "tonedown.name" (list $ $role) }} }
  minReplicaCount: {{ min $own.replicas $most }}
  maxReplicaCount: {{ $most }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ join "," $brokers | quote }}
        topic: {{ quote $topic }}
        consumerGroup: {{ get $.Values.settings (printf "TONEDOWN_%s_GROUP" (upper $role)) | default (printf "tonedown-%s" $role) | quote }}
        lagThreshold: {{ int $own.lagPerReplica | quote }}
        offsetResetPolicy: earliest
      {{- with $.Values.keda.authenticationRef }}
      authenticationRef: { name: {{ quote . }} }
      {{- end }}
{{- end }}
{{- end }}
