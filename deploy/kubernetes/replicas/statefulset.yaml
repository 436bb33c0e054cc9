# Full replicas behind one Service, each with a volume of its own. docs/deploying.md has the ConfigMap and the Secret.
apiVersion: v1
kind: Service
metadata:
  name: viewkeeper
spec:
  selector: {app: viewkeeper}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: postgres, port: 5433, targetPort: postgres}
---
apiVersion: v1
kind: Service
metadata:
  name: viewkeeper-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: viewkeeper}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: viewkeeper
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: viewkeeper}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: viewkeeper
spec:
  serviceName: viewkeeper-pods
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: viewkeeper}
  template:
    metadata:
      labels: {app: viewkeeper}
    spec:
      automountServiceAccountToken: false
      # A Service named viewkeeper-kafka would make variables that read as settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: viewkeeper}
      containers:
        - name: viewkeeper
          image: registry.example/viewkeeper:0.1.0
          args: [run]
          env:
            - {name: VIEWKEEPER_BROKERS, value: "kafka:9092"}
            - {name: VIEWKEEPER_TOPICS, value: '^shop\.'}
            - {name: VIEWKEEPER_SCHEMA, value: /schema}
            # Below the volume's root, which may hold lost+found.
            - {name: VIEWKEEPER_DATA, value: /var/lib/viewkeeper/data}
            - {name: VIEWKEEPER_MEMORY, value: 256MiB}
            - {name: VIEWKEEPER_LISTEN, value: "0.0.0.0:8080"}
            - {name: VIEWKEEPER_PG_LISTEN, value: "0.0.0.0:5433"}
            # For the sidecars. Whoever has the token can then read every stored column.
            - {name: VIEWKEEPER_SERVE_BACKUPS, value: "true"}
          envFrom:
            - secretRef: {name: viewkeeper}
          ports:
            - {name: http, containerPort: 8080}
            - {name: postgres, containerPort: 5433}
          # Nothing answers during a restore. Catching up does not count, since /healthz answers through it.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # What lies above VIEWKEEPER_MEMORY goes to clients' queries and the kernel's page cache.
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: views, mountPath: /var/lib/viewkeeper}
            - {name: schema, mountPath: /schema, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: schema, configMap: {name: viewkeeper-schema}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: views
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
