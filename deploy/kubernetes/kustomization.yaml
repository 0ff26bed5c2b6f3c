# docs/deployment.md says which three secrets to make first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: milserve

resources:
  - namespace.yaml
  - store.yaml
  - serve.yaml
  - train.yaml
  - services.yaml
  - scaling.yaml
  - network-policy.yaml

patches:
  - path: pod.yaml
    target: {kind: Deployment}

labels:
  - pairs: {app.kubernetes.io/name: milserve}
    includeSelectors: true

# Add newName, to name the image in your registry.
images:
  - name: milserve
    newTag: 0.3.0

# A change here restarts the pods.
configMapGenerator:
  - name: milserve
    literals:
      - MILSERVED_STORE=/data/store
      - MILSERVED_LISTEN=0.0.0.0:50051
      - MILSERVED_HTTP=0.0.0.0:8080
      # The kubelet's gRPC probes cannot speak TLS.
      - MILSERVED_HEALTH_LISTEN=0.0.0.0:50052
      - MILSERVED_METRICS_LISTEN=0.0.0.0:9090
      - MILSERVED_TLS_CERT=/secrets/tls/tls.crt
      - MILSERVED_TLS_KEY=/secrets/tls/tls.key
      - MILSERVED_TOKENS=/secrets/tokens/tokens
      # 3/4 of a training pod's memory. Serving pods need it too: they refuse a job that would not fit.
      - MILSERVED_TRAINING_MEMORY=12GiB
