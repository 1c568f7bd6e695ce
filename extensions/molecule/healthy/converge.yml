---
- name: Check a healthy fleet over SSH, with only stock Python and kubectl at each site
  hosts: sites
  gather_facts: false
  roles:
    - edge.preflight.preflight
  tasks:
    - name: Assert the facts
      ansible.builtin.assert:
        that:
          - preflight.source == 'kubectl'
          - preflight.checks.node_fit.fits_now is true
          - preflight.checks.envelope.size == 'cpu=7,memory=29Gi'
