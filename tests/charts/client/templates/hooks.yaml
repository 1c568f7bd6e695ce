{{- if .Values.hooks.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-migration
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
data: {revision: {{ .Release.Revision | quote }}}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - name: test
      image: {{ .Values.image }}
      command: [sh, -c, {{ .Values.hooks.testScript | default "true" | quote }}]
  terminationGracePeriodSeconds: 1
{{- end }}
