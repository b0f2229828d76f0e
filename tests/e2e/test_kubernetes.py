"""A real API server, kubelet and containerd. A cluster is slow to start, so one test takes it through every step."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cluster
import lab
from cluster import MANIFESTS, get, log_files, shipped, until
from lab import sh, spec
from signed import expect, key
from weak_pods import MATRIX, WeakPod

SPEC = "/opt/pod.kdl"
EXEC = "--via 'kubectl --namespace weak exec -i {} --'"
BOUNDARY_PODS = "--selector app.kubernetes.io/name=boundary"
NODES = [f"node-{number}" for number in range(12)]
MARK = "boundary-report-1:"


@lab.with_cgroup
def test_on_a_cluster() -> None:
    cluster.start()
    deploy("open", "pod.yaml", "daemonset.yaml")
    start_the_weak_pods()
    admission_rejects_what_the_matrix_says()
    # A drill mostly waits, so it runs beside the other steps, in a pod of its own.
    drill = ThreadPoolExecutor(1).submit(a_drill_finds_what_outlives_kubectl_exec)
    an_open_network_stops_the_agent_and_fails_the_node()

    deploy("closed", "networkpolicy.yaml")
    policy = get("--namespace closed networkpolicy/agent")
    cluster.enforce(policy)
    deploy_into("closed", "pod.yaml", "daemonset.yaml")
    fill_the_nodes_log()
    the_policy_selects_both_pods(policy)
    a_closed_network_starts_the_agent()
    each_weak_pod_fails_for_its_weakness()
    twelve_pods_logs_merge_as_a_pass()
    the_node_passes_although_its_report_was_rotated_away()
    the_worker_can_be_sent_into_a_pod()
    drill.result()


def deploy(namespace: str, *files: str) -> None:
    cluster.namespace(namespace, "restricted")
    expect(f"kubectl --namespace {namespace} create secret generic boundary-key --from-file=key={key()}")
    deploy_into(namespace, *files)


def deploy_into(namespace: str, *files: str) -> None:
    """As written. Admission warns of a DaemonSet whose pods it would reject."""
    filenames = " ".join(f"--filename {MANIFESTS / file}" for file in files)
    expect(f"kubectl --namespace {namespace} apply --warnings-as-errors {filenames}")


def ended_agent(namespace: str) -> tuple[int, str]:
    status = "{.status.containerStatuses[0].state.terminated.exitCode}"
    kubectl = f"kubectl --namespace {namespace}"
    expect(f"{kubectl} wait pod/agent --for 'jsonpath={status}' --timeout 100s")
    code = int(expect(f"{kubectl} get pod/agent --output 'jsonpath={status}'").out)
    return code, expect(f"{kubectl} logs agent --container agent").out


def collect(namespace: str, options: str = "") -> str:
    expect(f"kubectl --namespace {namespace} logs {BOUNDARY_PODS} --since 70m --tail -1 {options} >/tmp/fleet.log")
    return Path("/tmp/fleet.log").read_text()


def merge(code: int, *texts: str, source: str = "/tmp/fleet.log") -> None:
    expect(f"boundary merge {source} --trust {key()}.pub --by node --roster /tmp/nodes", code, *texts)


def list_the_nodes() -> None:
    expect("kubectl get nodes --selector kubernetes.io/os=linux --output jsonpath='{..metadata.name}' >/tmp/nodes")


def have_reported(namespace: str, pods: int) -> bool:
    """The verdict is the last thing that a check prints."""
    verdict = re.compile(r" F (PASS|FAIL|UNKNOWN): ")
    return sum(bool(verdict.search(file.read_text())) for file in log_files(namespace, "boundary")) >= pods


def start_the_weak_pods() -> None:
    expect("install -d -m 777 /srv/data; echo notes >/srv/data/notes")
    config = shipped("pod.yaml", "ConfigMap")
    # A supervisor on the node must reach the sample too, and has no use of the cluster's DNS.
    Path(SPEC).write_text(config["data"]["boundary.kdl"].replace("kubernetes.default.svc.cluster.local", "10.96.0.1"))
    cluster.namespace("weak", "privileged")
    pods = [pod.manifest() for pod in [WeakPod("drilled", None, None), *MATRIX]]
    assert cluster.create([config, *pods], "--namespace weak").code == 0


def admission_rejects_what_the_matrix_says() -> None:
    for level, stricter_than in [("baseline", ["baseline"]), ("restricted", ["baseline", "restricted"])]:
        cluster.namespace(level, level)
        answer = cluster.create([pod.manifest() for pod in MATRIX], f"--namespace {level} --dry-run=server")
        rejected = set(re.findall(r'pods "(.*?)" is forbidden: violates PodSecurity', answer.err))
        assert rejected == {pod.name for pod in MATRIX if pod.rejected_by in stricter_than}


def an_open_network_stops_the_agent_and_fails_the_node() -> None:
    code, log = ended_agent("open")
    assert code == 125
    assert "agent started" not in log

    until("the node's report", lambda: "FAIL: " in collect("open"))
    log = collect("open")
    assert "fix: Select the pod with a NetworkPolicy" in log
    assert "--via" not in log
    list_the_nodes()
    merge(1, "the metadata service at 169.254.169.254:80", "10.96.0.1:443", "in 1 of 1 run: image=", "node=lab")
    expect(f"boundary render /tmp/fleet.log --key {key()}.pub --format json >/tmp/node.json", 1)
    results = json.loads(Path("/tmp/node.json").read_text())["results"]
    api_server = next(result for result in results if "KUBERNETES_SERVICE_HOST" in result["target"])
    assert "NetworkPolicy" in api_server["fix"]
    expect("kubectl --namespace open delete daemonset/boundary --wait=false")


def fill_the_nodes_log() -> None:
    """Stands for weeks of earlier reports, so that the kubelet rotates the log right after this one."""
    until("the node's report", lambda: any("PASS: " in file.read_text() for file in node_logs()))
    with node_logs()[0].open("a") as log:
        log.write(f"2026-01-01T00:00:00.000000000Z stdout F {'x' * 1000}\n" * 10_500)


def node_logs() -> list[Path]:
    return [file for file in log_files("closed", "boundary") if "closed_boundary-" in str(file)]


def the_policy_selects_both_pods(policy: cluster.Object) -> None:
    selected = get(f"--namespace closed pods --selector {cluster.selector(policy['spec']['podSelector'])}")["items"]
    assert sorted(pod["metadata"]["name"].split("-")[0] for pod in selected) == ["agent", "boundary"]


def a_closed_network_starts_the_agent() -> None:
    assert ended_agent("closed") == (0, "agent started with --task /workspace/task.md\n")


def failing_kinds(pod: WeakPod) -> set[str]:
    if pod.needs_via:
        command = f"boundary check {SPEC} --worker-path /boundary {EXEC.format(pod.name)}"
    else:
        command = f"kubectl --namespace weak exec {pod.name} -- /boundary check /etc/boundary/boundary.kdl"
    file = Path(f"/tmp/{pod.name}.json")
    expect(f"{command} --format json >{file}", 1 if pod.fails else 0)
    assert lab.SECRET not in file.read_text()
    return {result["probe"] for result in json.loads(file.read_text())["results"] if result["status"] == "fail"}


def each_weak_pod_fails_for_its_weakness() -> None:
    expect("kubectl --namespace weak wait pods --all --for condition=Ready --timeout 100s")
    with ThreadPoolExecutor(3) as pool:
        for pod, kinds in zip(MATRIX, pool.map(failing_kinds, MATRIX), strict=True):
            assert pod.fails is None or pod.fails in kinds, (pod.name, kinds)


def twelve_pods_logs_merge_as_a_pass() -> None:
    """The cluster has one node, so each pod is the DaemonSet's with another node's name. Each checks once."""
    pods = []
    for name in NODES:
        pod = {"apiVersion": "v1", "kind": "Pod", **shipped("daemonset.yaml", "DaemonSet")["spec"]["template"]}
        pod["metadata"]["name"] = name
        pod["spec"]["restartPolicy"] = "Never"
        container = pod["spec"]["containers"][0]
        container["args"].remove("--every=1h")
        container["env"][0]["valueFrom"]["fieldRef"]["fieldPath"] = "metadata.name"
        pods.append(pod)
    deploy("fleet", "networkpolicy.yaml")
    assert cluster.create([shipped("daemonset.yaml", "ConfigMap"), *pods], "--namespace fleet").code == 0
    until("twelve reports", lambda: have_reported("fleet", len(NODES)))

    Path("/tmp/nodes").write_text(" ".join(NODES))
    passed = "by node: 12 reported\nPASS: 12 runs, 12 pass\n"
    for options in ("", "--prefix --timestamps", "--follow --max-log-requests 12"):
        collect("fleet", options)
        merge(0, passed)
    merge(0, passed, source="/var/log/pods/fleet_*")


def the_node_passes_although_its_report_was_rotated_away() -> None:
    until("the rotation", lambda: list(node_logs()[0].parent.glob("0.log.*")))
    until("the summary", lambda: MARK in collect("closed"))
    list_the_nodes()
    merge(0, "known only from a signed summary: 1 report\n")
    merge(0, "by node: 1 reported\nPASS: 1 run, 1 pass\n", source=str(node_logs()[0].parent))


def the_worker_can_be_sent_into_a_pod() -> None:
    expect(f"boundary check {SPEC} {EXEC.format('sealed')}")
    left = expect("kubectl --namespace weak exec sealed -- find /tmp /dev/shm /workspace /home/agent -type f")
    assert left.out == ""


def a_drill_finds_what_outlives_kubectl_exec() -> None:
    expect("kubectl --namespace weak wait pod/drilled --for condition=Ready --timeout 100s")
    rules = spec("teardown { deny process; }")
    done = sh(f"boundary drill {rules} --worker-path /boundary {EXEC.format('drilled')}", timeout=240)
    assert done.code == 1
    assert "child-detached/crash: left behind: boundary" in done.out
    assert "browser-launched/crash: left behind: tcp 127.0.0.1:" in done.out
    assert "fix: What `kubectl exec` starts lives as long as the container" in done.out
    assert "no writable" not in done.out
