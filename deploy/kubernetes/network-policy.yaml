# The metrics need no token, so only the namespace `monitoring` may read them. The kubelet's probes always pass.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: milserve
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: milserve}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: grpc
        - port: http
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
