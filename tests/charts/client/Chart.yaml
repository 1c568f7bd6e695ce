---
apiVersion: v2
name: client
description: A chart with the shape of the tracebloc client's.
version: 1.0.0
kubeVersion: ">=1.24.0-0"
