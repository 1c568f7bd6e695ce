---
- name: Pass the night
  hosts: localhost
  gather_facts: false
  tasks:
    - name: End the training
      ansible.builtin.command: kubectl --kubeconfig {{ kubeconfig }} --namespace north delete pod training
      changed_when: true

    - name: Correct the values of the site that failed
      ansible.builtin.copy:
        dest: "{{ operator_directory }}/host_vars/south.yml"
        content: "{}"
        mode: "0600"
