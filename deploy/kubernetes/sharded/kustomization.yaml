# The same StatefulSet, whose pods divide the orders between them. See docs/sharding.md.
resources: [../replicas]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: viewkeeper
      spec:
        replicas: 3
        template:
          spec:
            containers:
              - name: viewkeeper
                env:
                  - name: POD
                    valueFrom: {fieldRef: {fieldPath: metadata.name}}
                  # Also the pod's identity in the group, so a restart moves no partition.
                  - {name: VIEWKEEPER_SHARD_URL, value: "http://$(POD).viewkeeper-pods:8080"}
                  - {name: VIEWKEEPER_SHARD_GROUP, value: viewkeeper}
                  - {name: VIEWKEEPER_SHARD_TOPIC, value: shop.orders}
                  - {name: VIEWKEEPER_ROOT, value: orders}
                  - {name: VIEWKEEPER_PARTIAL_TRANSACTIONS, value: "true"}
                  - {name: VIEWKEEPER_PG_LISTEN, $patch: delete}
                ports: [{containerPort: 5433, $patch: delete}]
  - patch: |
      apiVersion: v1
      kind: Service
      metadata:
        name: viewkeeper
      spec:
        ports: [{port: 5433, $patch: delete}]
