# Qualifies one node. Set the image and nodeName, then `kubectl create -f` it.
# The Job completes only if the node is fit, and its log has the report.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: qualify-
  namespace: fabric-doctor
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 900
  ttlSecondsAfterFinished: 604800
  template:
    spec:
      nodeName: gpu017
      hostNetwork: true
      restartPolicy: Never
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: qualify
          image: registry.example/fabric-doctor:0.2.0
          command: [fabric-doctor, qualify, --local, --window, 60s, --store, /records]
          # NVIDIA's container runtime then adds nvidia-smi, and reserves no GPU.
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          securityContext:
            privileged: true
          volumeMounts:
            - name: records
              mountPath: /records
      volumes:
        - name: records
          hostPath:
            path: /var/lib/fabric-doctor
            type: DirectoryOrCreate
