apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {{ merge (dict "app" .Release.Name) .Values.labels | toJson }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: {{ .Values.image }}
          command: {{ toJson .Values.command }}
          env: {{ toJson .Values.env }}
          resources:
            requests: {cpu: 0.01, memory: 0.0625Gi}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
immutable: {{ .Values.immutable }}
stringData:
  password: {{ .Values.password | quote }}
  random: {{ randAlphaNum 24 | quote }}
