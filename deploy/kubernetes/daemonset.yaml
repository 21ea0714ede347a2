# An idle pod on each node, for `--via kubernetes` to exec into. Set the image, and a nodeSelector
# for your GPU nodes. Whoever may exec into these pods is root on their nodes.
apiVersion: v1
kind: Namespace
metadata:
  name: fabric-doctor
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: fabric-doctor
  namespace: fabric-doctor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fabric-doctor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fabric-doctor
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      # A node that is tainted as faulty is the one to read.
      tolerations:
        - operator: Exists
      containers:
        - name: fabric-doctor
          image: registry.example/fabric-doctor:0.2.0
          # It outwaits a running mlxlink, since killing one can lock its adapter's firmware.
          command:
            - sh
            - -c
            - trap 'while grep -qs -e mlxlink -e mstlink /proc/[0-9]*/comm; do sleep 1; done; exit' TERM; sleep 2147483647 & wait
          securityContext:
            privileged: true
          volumeMounts:
            # Writable, because the firmware tools share their lock files with the node's own.
            - name: root
              mountPath: /host
      volumes:
        - name: root
          hostPath:
            path: /
