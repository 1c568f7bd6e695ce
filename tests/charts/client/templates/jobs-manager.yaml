{{- if .Values.refuse }}{{ fail (printf "the chart refuses the password %s with memory %s" .Values.password .Values.memory) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-jobs-manager
  labels:
    app.kubernetes.io/name: client
    app.kubernetes.io/instance: {{ .Release.Name }}
    app.kubernetes.io/managed-by: Helm
spec:
  replicas: 1
  selector:
    matchLabels: {app: manager}
  template:
    metadata:
      labels: {app: manager}
    spec:
      terminationGracePeriodSeconds: 1
      {{- with .Values.pullSecret }}
      imagePullSecrets: [{name: {{ . }}}]
      {{- end }}
      {{- if .Values.storage.enabled }}
      volumes: [{name: data, persistentVolumeClaim: {claimName: {{ .Release.Name }}-data}}]
      {{- end }}
      containers:
        - name: api
          image: {{ .Values.image }}
          {{- with .Values.script }}
          command: [sh, -c, {{ quote . }}]
          {{- end }}
          resources:
            requests: {cpu: 0.05, memory: {{ .Values.memory }}}
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: {{ .Release.Name }}-secrets, key: password}}
            {{- range $name, $value := merge (deepCopy .Values.env) (dict "SINGLE_NODE" "true") }}
            - {name: {{ $.Values.settingsPrefix }}{{ $name }}, value: {{ $value | quote }}}
            {{- end }}
