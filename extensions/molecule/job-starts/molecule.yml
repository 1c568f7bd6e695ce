---
scenario:
  test_sequence: [converge, verify]
