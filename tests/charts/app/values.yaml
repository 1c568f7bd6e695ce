---
image: registry.invalid/app:1
replicas: 1
command: []
env: []
labels: {tier: web}
password: unset
immutable: false
