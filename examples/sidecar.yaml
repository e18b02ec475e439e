# A Kubernetes pod whose sidecar saves the heap of its service. The service calls withGhcDebug, so
# the sidecar needs no privileges. Both images are yours; the second holds the ghcdebug binary.
apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  securityContext: {fsGroup: 4000}
  volumes:
    - {name: debug, emptyDir: {}}
  containers:
    - name: shop
      image: shop
      resources: {limits: {memory: 2Gi}}
      volumeMounts: [{name: debug, mountPath: /debug}]
      env:
        - {name: GHC_DEBUG_SOCKET, value: /debug/stub.sock}
        - {name: GHC_DEBUG_GROUP, value: "4000"}
    - name: watch
      image: ghcdebug
      resources: {limits: {memory: 256Mi}}
      volumeMounts: [{name: debug, mountPath: /debug}]
      # It ends with the service, or fails if that is not up yet. Kubernetes starts it again.
      command: [ghcdebug, snapshot, /debug/stub.sock, --when, rss=80%, --keep, "3", --tmpdir, /debug, -o, /debug/heap.snapshot]
