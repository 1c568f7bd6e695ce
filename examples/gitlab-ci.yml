---
# The job fails when the gate stays shut, and the merge request shows each site's failed checks.
# It expects inventory.yml and the collection's tarball in the repository, and a runner with Python 3.15, ansible-core
# and the kubernetes package.
preflight:
  stage: test
  script:
    - ansible-galaxy collection install --offline edge-preflight-*.tar.gz
    - ansible-playbook -i inventory.yml edge.preflight.check --forks 20 -e preflight_report_dir=preflight
  artifacts:
    when: always
    paths: [preflight]
    reports:
      junit: preflight/report.xml
