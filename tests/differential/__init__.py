"""The checks against the real kube-scheduler and kube-apiserver, on seeded random input."""
