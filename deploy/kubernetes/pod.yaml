# What serving and training pods have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # More than --shutdown-delay and --shutdown-grace together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        # For the secrets. Many shared volumes ignore it; see store.yaml.
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: milserved
          image: milserve
          envFrom:
            - configMapRef: {name: milserve}
          env:
            - name: MILSERVED_DATABASE
              valueFrom:
                secretKeyRef: {name: milserve-database, key: uri}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9090}
          # Health does not depend on the database, because loaded models answer without it.
          startupProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 5
            timeoutSeconds: 3
          # Not the health service: a stalled server says not serving, and recovers without a restart.
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /data}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            - {name: tokens, mountPath: /secrets/tokens, readOnly: true}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: milserve-store}
        - name: tls
          secret: {secretName: milserve-tls, defaultMode: 0440}
        - name: tokens
          secret: {secretName: milserve-tokens, defaultMode: 0440}
