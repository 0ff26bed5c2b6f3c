# For any client. Each connection goes to one pod, until --max-connection-age ends it.
apiVersion: v1
kind: Service
metadata:
  name: milserve
spec:
  selector: {app.kubernetes.io/component: serve}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8080, targetPort: http, appProtocol: https}
---
# For a client that needs more than one pod: with gRPC's round_robin policy, each call goes to the next.
apiVersion: v1
kind: Service
metadata:
  name: milserve-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: serve}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
