# Features and model files. Every pod writes here, so its storage class must be a shared file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: milserve-store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
