---
apiVersion: v2
name: app
description: A chart of another application, with a list for `env` and a value that differs in each render.
version: 1.0.0
