# A service with its own views in each pod, which it reads at 127.0.0.1:5433. Needs Kubernetes 1.29.
# A new pod copies the store of ../replicas. Without VIEWKEEPER_RESTORE_FROM, it reads the topics from their start.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracking
spec:
  replicas: 2
  selector:
    matchLabels: {app: tracking}
  template:
    metadata:
      labels: {app: tracking}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      # It starts before the service and stops after it. The pod is ready once both are.
      initContainers:
        - name: viewkeeper
          restartPolicy: Always
          image: registry.example/viewkeeper:0.1.0
          args: [run]
          env:
            - {name: VIEWKEEPER_BROKERS, value: "kafka:9092"}
            - {name: VIEWKEEPER_TOPICS, value: '^shop\.'}
            - {name: VIEWKEEPER_SCHEMA, value: /schema}
            - {name: VIEWKEEPER_DATA, value: /var/lib/viewkeeper/data}
            - {name: VIEWKEEPER_RESTORE_FROM, value: "http://viewkeeper:8080"}
            - {name: VIEWKEEPER_PG_LISTEN, value: "127.0.0.1:5433"}
            # Probes and Prometheus come from outside the pod.
            - {name: VIEWKEEPER_LISTEN, value: "0.0.0.0:9464"}
            - name: VIEWKEEPER_TOKEN
              valueFrom:
                secretKeyRef: {name: viewkeeper, key: VIEWKEEPER_TOKEN}
          ports:
            - {name: viewkeeper, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: 9464}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: 9464}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: 9464}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 384Mi, ephemeral-storage: 20Gi}
            limits: {cpu: "2", memory: 384Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: views, mountPath: /var/lib/viewkeeper}
            - {name: schema, mountPath: /schema, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: tracking
          image: registry.example/tracking:1
          env:
            - {name: DATABASE_URL, value: "postgresql://127.0.0.1:5433/viewkeeper"}
          securityContext: *confined
      volumes:
        - {name: views, emptyDir: {sizeLimit: 20Gi}}
        - {name: schema, configMap: {name: viewkeeper-schema}}
        - {name: tmp, emptyDir: {}}
