apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: milserve-serve
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: milserve-serve}
  minReplicas: 2
  # A pod opens up to 6 connections to PostgreSQL, which allows 100 by default.
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: milserve-serve
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: serve}
