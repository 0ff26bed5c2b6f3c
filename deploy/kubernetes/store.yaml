# Features and model files. Every pod writes here, so its storage class must be a shared file system.
# The pods' fsGroup is not applied to most of those, so the volume must let user 10001 write: see docs/deployment.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: milserve-store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
