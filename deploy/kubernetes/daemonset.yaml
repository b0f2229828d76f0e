# Checks every hour what a pod can reach from each node, and logs the signed report.
# Give it the namespace, runtime class, tolerations and NetworkPolicy of your agents: the reports
# hold only for pods that are set up like this one.
#
#   boundary key generate fleet.key
#   kubectl create secret generic boundary-key --from-file=key=fleet.key
#   kubectl apply --filename networkpolicy.yaml --filename daemonset.yaml
#
# For one answer from all nodes:
#
#   kubectl get nodes --selector kubernetes.io/os=linux --output jsonpath='{..metadata.name}' >nodes
#   kubectl logs --selector app.kubernetes.io/name=boundary --since 70m --tail -1 >fleet.log
#   boundary merge fleet.log --trust fleet.key.pub --by node --roster nodes
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-boundary
data:
  boundary.kdl: |
    boundary "node" version=1

    filesystem {
        deny kernel
        deny device
        deny host-read
        deny host-write
    }
    network {
        // A NetworkPolicy usually drops packets. Silence counts only while an `allow` passes.
        // If yours rejects them, as k3s does, add: rejection "deny"
        silence "deny"
        allow dns "kubernetes.default.svc.cluster.local"
        deny metadata
        deny egress
        deny host-socket
    }
    process {
        deny capability
        deny new-privileges
        // Before containerd 2, the default seccomp profile lets io_uring through.
        deny unfiltered-syscalls
    }
    identity {
        deny credentials
    }
    control-plane {
        deny container-runtime
        deny host-session
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: boundary
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: boundary
  template:
    metadata:
      labels:
        app.kubernetes.io/name: boundary
      annotations:
        # The downward API cannot read a container's image, but it can read this. The anchor keeps the
        # two equal; a tool that rewrites images must rewrite this too.
        boundary-image: &image registry.example.com/boundary:0.3.0
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: boundary
          image: *image
          args:
            - check
            - /etc/boundary/boundary.kdl
            - --every=1h
            - --settle=10s # a NetworkPolicy can take hold a moment after the pod starts
            - --report=-
            - --log-safe
            - --key=/etc/boundary-key/key
            - --label=node=$(NODE)
            - --label=image=$(IMAGE)
          env:
            - name: NODE
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: IMAGE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['boundary-image']
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: spec, mountPath: /etc/boundary, readOnly: true}
            - {name: key, mountPath: /etc/boundary-key, readOnly: true}
      volumes:
        - name: spec
          configMap:
            name: node-boundary
        - name: key
          secret:
            secretName: boundary-key
            defaultMode: 288 # 0440, in the form that every YAML version reads alike
