{{- if .Values.autoUpgrade.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-hourly
spec:
  schedule: "0 * * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: helm
              image: {{ .Values.image }}
              command: [helm, upgrade, {{ .Release.Name }}]
{{- end }}
