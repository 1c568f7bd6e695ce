---
- name: Verify the release
  hosts: sites
  gather_facts: false
  tasks:
    - name: Read the release
      ansible.builtin.command: helm status edge --namespace {{ preflight_namespace }} --output json
      register: status
      changed_when: false

    - name: Assert that the upgrade kept the earlier values
      vars:
        release: "{{ status.stdout | from_json }}"
      ansible.builtin.assert:
        that:
          - release.version == 2
          - release.config.password == '00918273'
          - release.config.memory == '128Mi'
          - release.config.env.RESOURCE_REQUESTS == 'cpu=6,memory=29984Mi'
