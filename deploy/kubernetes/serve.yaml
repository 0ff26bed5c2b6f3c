# Answers every call, and leaves jobs to the training pods. pod.yaml has the rest, and scaling.yaml the replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: milserve-serve
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: serve}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/component: serve}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: serve}
      containers:
        - name: milserved
          args:
            - --role=serve
            # As many as the cores requested. A CPU limit would do the same, but stall requests.
            - --threads=2
            # A Service balances connections and not calls, so without this a new pod would stay idle.
            - --max-connection-age=60
            # Time for the Services to stop sending to a pod that is ending.
            - --shutdown-delay=10
          resources:
            # Loaded models may take 2 GiB, and calls and their buffers nearly 1 GiB.
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
