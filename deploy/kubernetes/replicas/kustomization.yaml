resources: [statefulset.yaml]
