{{- $name := printf "%s-secrets" .Release.Name }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  password: {{ .Values.password | b64enc | quote }}
  generated: {{ $stored.generated | default (randAlphaNum 24 | b64enc) | quote }}
