# Two replicas on your own Postgres. This manifest has not been run on a cluster.
#
# Build the Dockerfile, push the image, and put its name below. Then make the secret, and keep a
# copy of HANDOFFD_SECRET_KEY outside the cluster: a backup's secrets cannot be read without it.
#
#   kubectl create secret generic handoffd \
#     --from-literal=DATABASE_URL='postgres://handoffd:PASSWORD@postgres.example/handoffd' \
#     --from-literal=HANDOFFD_ADMIN_KEY="$(openssl rand -hex 24)" \
#     --from-literal=HANDOFFD_SECRET_KEY="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: handoffd
spec:
  replicas: 2
  # Old replicas must stop before a new version migrates, or a new secret key encrypts.
  strategy:
    type: Recreate
  selector:
    matchLabels: {app: handoffd}
  template:
    metadata:
      labels: {app: handoffd}
    spec:
      # Five seconds to leave the Service, and 30 for the shutdown.
      terminationGracePeriodSeconds: 35
      automountServiceAccountToken: false
      # They would add variables whose names begin with HANDOFFD_.
      enableServiceLinks: false
      containers:
        - name: handoffd
          image: registry.example/handoffd:0.2.0
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - secretRef: {name: handoffd}
          env:
            - {name: HANDOFFD_PUBLIC_URL, value: "https://handoffs.example.com"}
          # A start answers only after it has migrated.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 250m, memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: handoffd
spec:
  selector: {app: handoffd}
  ports:
    - {name: http, port: 80, targetPort: http}
