{{- if .Values.desk.replicas }}
{{- if not .Values.existingSecret }}
{{- fail "the desk needs existingSecret with TONEDOWN_DESK_DB, the URL of a PostgreSQL database" }}
{{- end }}
{{ include "tonedown.server" (dict "root" . "component" "desk" "command" "desk" "port" 8480 "scaled" false) }}
{{- end }}
