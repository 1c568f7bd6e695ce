{{- if .Values.needs }}
{{- /* Renders only if Helm sees the real cluster's version and kinds. */}}
{{- if not (and (eq .Capabilities.KubeVersion.Minor .Values.needs.minor) (.Capabilities.APIVersions.Has .Values.needs.kind)) }}
{{- fail (printf "Helm sees Kubernetes %s, or lacks the kind" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- end }}
