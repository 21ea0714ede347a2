# What `--via kubernetes` needs, but for debug pods and exec in a job's pods.
# Bind both roles to the people on call:
#   kubectl create rolebinding on-call -n fabric-doctor --role fabric-doctor --group GROUP
#   kubectl create rolebinding on-call -n JOBS --clusterrole fabric-doctor-jobs --group GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fabric-doctor
  namespace: fabric-doctor
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
# For --job. It holds only in the namespaces where it is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fabric-doctor-jobs
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
