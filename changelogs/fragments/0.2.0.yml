---
release_summary: >-
  A rollout now works with today's tracebloc client and with any other chart, predicts whether Helm will succeed, and
  survives interruption. Four checks are new. Snapshots and reports of 0.1.0 open unchanged.
