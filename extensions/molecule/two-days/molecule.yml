---
scenario:
  test_sequence: [converge, side_effect, verify]
