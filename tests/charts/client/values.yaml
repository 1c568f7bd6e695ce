---
image: registry.invalid/app:1
memory: 64Mi
password: unset
pullSecret: ""
# An empty prefix gives the settings of an older client.
settingsPrefix: TRACEBLOC_
env:
  GPU_LIMITS: ""
storage:
  enabled: false
  className: ""
hooks:
  enabled: false
autoUpgrade:
  enabled: false
