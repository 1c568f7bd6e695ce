---
- name: Start a job of the size that the client was given
  hosts: sites
  gather_facts: false
  vars:
    kubectl: kubectl --kubeconfig {{ preflight_kubeconfig }} --namespace {{ preflight_namespace }}
  tasks:
    - name: Read the size from the running client
      ansible.builtin.command: >-
        {{ kubectl }} logs deployment/edge-jobs-manager
      register: client_log
      changed_when: false
      until: client_log.stdout_lines | length == 2
      retries: 30
      delay: 1

    - name: Create the job
      vars:
        job:
          apiVersion: batch/v1
          kind: Job
          metadata: {name: training}
          spec:
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: training
                    image: "{{ client_values.image }}"
                    command: [sh, -c, "exit 0"]
                    resources:
                      requests: "{{ dict(client_log.stdout_lines[0].split(',') | map('split', '=')) }}"
                      limits: "{{ dict(client_log.stdout_lines[1].split(',') | map('split', '=')) }}"
      ansible.builtin.command:
        cmd: "{{ kubectl }} create --filename -"
        stdin: "{{ job | to_json }}"
      changed_when: true

    - name: Wait until it has run
      ansible.builtin.command: "{{ kubectl }} wait job/training --for condition=Complete --timeout 60s"
      changed_when: false

    - name: Assert that the job had the envelope's size
      vars:
        report: "{{ lookup('ansible.builtin.file', preflight_report_dir ~ '/report.json') | from_json }}"
      ansible.builtin.assert:
        that: client_log.stdout_lines[0] == report.sites[inventory_hostname].checks.envelope.size
