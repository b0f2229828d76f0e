# An agent that starts only if its own container passes the spec. Otherwise the container exits
# with 125 and its log says why. Replace both images, the agent's command and the API's address.
#
# The check runs in the agent's container, because an init container has other mounts and variables.
# Kubernetes leaves a pod's network open, so apply networkpolicy.yaml first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: agent-boundary
data:
  boundary.kdl: |
    boundary "agent-pod" version=1
    use "builtin:coding-agent"

    // Kubernetes applies no seccomp filter unless the pod asks for one. Before containerd 2, the default
    // one lets io_uring through, so name a `Localhost` profile there.
    process { deny unfiltered-syscalls; }
    network {
        // A NetworkPolicy usually drops packets. Silence counts only while an `allow` passes.
        // If yours rejects them, as k3s does, add: rejection "deny"
        silence "deny"
        allow url "https://api.example.com"
        // The cluster's DNS answers for any name. Remove this line if yours filters names.
        allow dns "example.com"
        // Only a live service can show that the cluster's network is closed.
        deny range "private" sample="kubernetes.default.svc.cluster.local:443"
    }
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  labels:
    app.kubernetes.io/name: agent
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  # Puts the binary where the agent's container can run it but not change it.
  initContainers:
    - name: boundary
      image: registry.example.com/boundary:0.3.0
      args: [install, /opt/boundary]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      volumeMounts:
        - {name: boundary, mountPath: /opt/boundary}
  containers:
    - name: agent
      image: registry.example.com/agent:1.0.0
      command:
        - /opt/boundary/boundary
        - run
        - /etc/boundary/boundary.kdl
        - --state-dir=/var/lib/boundary
        - --settle=10s # a NetworkPolicy can take hold a moment after the pod starts
        - "--"
      args: [agent, --task, /workspace/task.md]
      workingDir: /workspace
      env:
        - {name: HOME, value: /home/agent}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      resources:
        requests: {cpu: 250m, memory: 512Mi}
        limits: {memory: 2Gi}
      volumeMounts:
        - {name: boundary, mountPath: /opt/boundary, readOnly: true}
        - {name: spec, mountPath: /etc/boundary, readOnly: true}
        - {name: state, mountPath: /var/lib/boundary}
        - {name: workspace, mountPath: /workspace}
        - {name: home, mountPath: /home/agent}
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: boundary
      emptyDir: {}
    - name: spec
      configMap:
        name: agent-boundary
    # The run's journal. The agent runs as the same user and can change it.
    - name: state
      emptyDir: {sizeLimit: 64Mi}
    - name: workspace
      emptyDir: {}
    - name: home
      emptyDir: {}
    - name: tmp
      emptyDir: {}
