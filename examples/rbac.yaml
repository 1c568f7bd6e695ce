# The least that the checks need. It changes nothing and lists no secret. A rollout needs Helm's rights as well.
#
# Change `tracebloc` to the client's namespace and `regcred` to the names of its pull secrets. Then:
#   kubectl apply -f rbac.yaml
#   kubectl -n edge-preflight create token edge-preflight --duration=24h
---
apiVersion: v1
kind: Namespace
metadata:
  name: edge-preflight
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: edge-preflight
  namespace: edge-preflight
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: edge-preflight
rules:
  # Room on the nodes, and the installed client. A site is unverified without these.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  # The client's namespace, and pod affinity that selects namespaces by label.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  # Volumes that tie a pod to a node.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  # What admission adds to a pod.
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  # GPUs that dynamic resource allocation serves. Classes and claims are read only where a driver publishes devices.
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, deviceclasses, resourceclaims]
    verbs: [list]
  # Karpenter's pools. Without this rule, a cluster that has no Karpenter can't say so.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  # Cluster health. Without these, only that check is unknown.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  # `get` on nodes/proxy would let the host check measure every node's disk. It is omitted because it also allows exec.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: edge-preflight
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edge-preflight}
subjects:
  - {kind: ServiceAccount, name: edge-preflight, namespace: edge-preflight}
---
# Repeat this Role and its binding for each other namespace that preflight_pod or preflight_manifests use.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: edge-preflight
  namespace: tracebloc
rules:
  - apiGroups: [""]
    resources: [limitranges, resourcequotas, serviceaccounts, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [regcred]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: edge-preflight
  namespace: tracebloc
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: edge-preflight}
subjects:
  - {kind: ServiceAccount, name: edge-preflight, namespace: edge-preflight}
---
# Whether cluster-autoscaler can add a node. Repeat this in its own namespace, if that is not kube-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: edge-preflight-autoscaler
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: edge-preflight-autoscaler
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: edge-preflight-autoscaler}
subjects:
  - {kind: ServiceAccount, name: edge-preflight, namespace: edge-preflight}
