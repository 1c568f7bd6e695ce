---
- name: The least that an operator writes with kubernetes.core
  hosts: all
  gather_facts: false
  module_defaults:
    group/kubernetes.core.k8s:
      kubeconfig: "{{ preflight_kubeconfig }}"
  tasks:
    - name: Read the nodes
      kubernetes.core.k8s_info:
        kind: Node
      register: nodes

    - name: Read the unfinished pods
      kubernetes.core.k8s_info:
        kind: Pod
        field_selectors: [status.phase!=Succeeded, status.phase!=Failed]
      register: pods

    - name: Read the client's Deployments
      kubernetes.core.k8s_info:
        api_version: apps/v1
        kind: Deployment
        label_selectors: [app.kubernetes.io/name=client]
      register: deployments

    - name: Read the pull secret
      kubernetes.core.k8s_info:
        kind: Secret
        namespace: training
        name: regcred
      register: secret

    - name: Assert that all are there
      ansible.builtin.assert:
        that: nodes.resources and pods.resources and deployments.resources and secret.resources | length == 1
        quiet: true
