# Runs jobs from the queue; no Service leads here. pod.yaml has the rest.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: milserve-train
spec:
  # Not autoscaled: one job keeps a pod busy whatever the queue holds, and a pod that is removed loses its fit.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: train}
  template:
    metadata:
      labels: {app.kubernetes.io/component: train}
    spec:
      containers:
        - name: milserved
          args:
            - --role=train
            - --threads=4
          resources:
            # Change MILSERVED_TRAINING_MEMORY in kustomization.yaml with the memory.
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi}
