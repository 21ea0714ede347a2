"""test_cluster.py PROGRAMS BUILT, as root: the product against a real cluster. The tests run in order."""

import json
import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from cluster import IMAGE, NODES, Cluster, until

HERE = Path(__file__).resolve().parent
SHIPPED = HERE.parent.parent / "deploy/kubernetes"
# Each pod names its NICs, floods its log until that line is rotated away, fails once and runs on.
TRAIN = """
say() { echo "$(hostname):7:7 [0] NCCL $*"; }
[ ! -e /state/failed ] || { say INFO again; exec sleep 3600; }
say INFO "comm 0x1 rank $JOB_COMPLETION_INDEX nranks 2 cudaDev 0 busId 1000 commId 0x2 - Init COMPLETE"
for i in $(seq 900); do echo "step $i of a long run, which fills the log of this container with ordinary lines"; done
sleep 7
touch /state/failed
[ "$NODE" != gpu002 ] || say WARN "NET/IB : mlx5_1:1 Got async event : port error"
exit 1
"""


def training_job():
    labels = {"labelSelector": {"matchLabels": {"job-name": "train"}}, "topologyKey": "kubernetes.io/hostname"}
    return json.dumps({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}, "spec": {
        "completions": 2, "parallelism": 2, "completionMode": "Indexed", "template": {"spec": {
            "restartPolicy": "OnFailure",
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [labels]}},
            "volumes": [{"name": "state", "emptyDir": {}}],
            "containers": [{
                "name": "node", "image": IMAGE, "command": ["sh", "-c", TRAIN],
                "env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
                "volumeMounts": [{"name": "state", "mountPath": "/state"}]}]}}}})


def words(line):
    return ["fabric-doctor", *line.split(), "--ssh-config", cluster.ssh_config, "--format", "json"]


def doctor(line):
    done = cluster.run(*words(line), check=False)
    return done.returncode, json.loads(done.stdout) if done.stdout else None, done.stderr


def pods(more):
    return json.loads(cluster.kubectl(f"get pods --output=json {more}"))["items"]


def debug_pods():
    return pods("--all-namespaces --selector=fabric-doctor/debug-run")


def running(more):
    return [it for it in pods(more) if it["status"]["phase"] == "Running" and "deletionTimestamp" not in it["metadata"]]


def place(record):
    location = record["verdict"]["location"]
    return record["verdict"]["signature"], location["device"], location["port"]


def in_its_window(line):
    """Starts a run, and returns it with its process id once its first reading is saved."""
    store = cluster.home / f"store-{len(cluster.children)}"
    run = cluster.spawn("run", *words(f"{line} --store {store}"), stdout=subprocess.PIPE)
    until(lambda: any('"before"' in it.read_text() for it in store.glob("*.json")), "a first reading")
    return run, int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())


FAULT = ("signal-integrity", "gpu002", "mlx5_1")
ON_CALL = "--via kubernetes --context on-call"


class WithNoDaemonSet(unittest.TestCase):
    DEBUG = f"--via kubernetes --host gpu002 --debug-image {IMAGE}"

    def test_1_nothing_is_created_unless_an_image_is_given(self):
        status, _, said = doctor("investigate --via kubernetes --host gpu002")
        self.assertEqual((status, pods("--all-namespaces")), (4, []))
        self.assertIn("--debug-image", said)
        self.assertIn("has no node gpu009", doctor("investigate --via kubernetes --host gpu009")[2])

    def test_2_a_debug_pod_finds_the_fault_and_is_deleted(self):
        status, record, said = doctor(f"investigate {self.DEBUG} --window 4s")
        self.assertEqual((status, place(record), debug_pods()), (1, FAULT, []))
        self.assertIn("Reading gpu002 in pod default/fabric-doctor-", said)

    def test_3_no_debug_pod_is_left_after_ctrl_c_or_a_kill(self):
        for ending in [signal.SIGINT, signal.SIGKILL]:
            run, process = in_its_window(f"investigate {self.DEBUG} --window 5m")
            self.assertEqual([it["spec"]["activeDeadlineSeconds"] for it in debug_pods()], [1800])
            os.kill(process, ending)
            run.communicate(timeout=60)
            until(lambda: not debug_pods(), "the deletion", seconds=0 if ending == signal.SIGINT else 30)

    def test_4_check_names_pod_security_and_rbac(self):
        cluster.kubectl("create namespace strict")
        cluster.kubectl("label namespace strict pod-security.kubernetes.io/enforce=baseline")
        until(lambda: "default" in cluster.kubectl("get serviceaccounts -n strict"), "a service account")
        status, found, _ = doctor(f"check {self.DEBUG} --namespace strict")
        self.assertEqual(status, 4)
        self.assertIn("enforce=privileged", found["items"][1]["mend"])
        status, found, _ = doctor("check --via kubernetes --host gpu002 --context guest")
        self.assertEqual(status, 4)
        self.assertIn("may not list", found["items"][0]["detail"])


class WithTheShippedManifests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        for name in ["daemonset.yaml", "role.yaml"]:
            cluster.kubectl("apply --filename=-", (SHIPPED / name).read_text())
        cluster.kubectl("create rolebinding on-call -n fabric-doctor --role fabric-doctor --group on-call")
        cluster.kubectl("create rolebinding on-call -n default --clusterrole fabric-doctor-jobs --group on-call")
        cluster.kubectl("apply --filename=-", training_job())
        until(lambda: len(running("-n fabric-doctor")) == len(NODES), "the DaemonSet")
        logs = "logs --selector=job-name=train"
        until(lambda: cluster.run("kubectl", *logs.split(), check=False).stdout.count("again") == 2, "a restart")

    def test_1_exec_forbidden(self):
        cluster.kubectl("create rolebinding guest -n fabric-doctor --clusterrole fabric-doctor-jobs --group guest")
        status, _, said = doctor("investigate --via kubernetes --context guest --host gpu001")
        self.assertEqual(status, 4)
        self.assertIn("`create` and `get` on pods/exec", " ".join(said.split()))

    def test_2_a_pod_deleted_mid_window_is_replaced(self):
        run, _ = in_its_window(f"investigate {ON_CALL} --host gpu002 --window 10s")
        cluster.kubectl("delete pods -n fabric-doctor --field-selector=spec.nodeName=gpu002")
        record = json.loads(run.communicate(timeout=120)[0])
        self.assertEqual(place(record), FAULT)
        self.assertEqual([gap for gap in record["gaps"] if gap["kind"] == "unreachable"], [])

    def test_3_each_command_works_under_the_shipped_role(self):
        self.assertEqual(doctor(f"check {ON_CALL} --host gpu001 --strict")[0], 0)
        for command in ["sweep --job train --window 4s", "qualify --job train --window 4s",
                        "watch --hosts gpu[001-002] --every 2s --for 1m"]:
            status, record, said = doctor(f"{command} {ON_CALL}")
            self.assertEqual((status, record and place(record)), (1, FAULT), f"{command}: {said}")

    def test_4_from_a_jobs_name_to_the_fault_and_its_retest(self):
        pod = next(it["metadata"]["name"] for it in pods("") if it["spec"]["nodeName"] == "gpu002")
        self.assertNotIn("Init COMPLETE", cluster.kubectl(f"logs {pod} --previous"), "no log was rotated")
        status, record, _ = doctor(f"investigate {ON_CALL} --job train --window 4s")
        self.assertEqual((status, place(record), record["verdict"]["location"]["pods"]), (1, FAULT, [pod]))
        logs = record["symptom"]["logs"]
        self.assertEqual(sorted(rank["host"] for rank in logs["ranks"]), NODES)
        self.assertEqual(logs["suspects"][0]["host"], "gpu002")
        retest = f"retest {record['id']} --context on-call --change"
        self.assertEqual(doctor(f"{retest} nothing")[0], 1)
        cluster.tell_lab("mend")
        status, record, _ = doctor(f"{retest} cleaned")
        self.assertEqual(status, 0, record["rounds"][-1].get("comparison"))

    def test_5_the_qualifying_job_fails_a_node_that_it_cannot_prove_fit(self):
        """The image has none of the fakes, so the node shows no NIC."""
        manifest = (SHIPPED / "qualify-job.yaml").read_text().replace("gpu017", "gpu001").replace("60s", "1s")
        job = cluster.kubectl("create --filename=- --output=name", manifest).strip()
        cluster.kubectl(f"wait -n fabric-doctor {job} --for=condition=Failed --timeout=60s")
        self.assertIn("gpu001", cluster.kubectl(f"logs -n fabric-doctor {job}"))


if __name__ == "__main__":
    cluster = Cluster(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), HERE / "scenario.toml")
    try:
        cluster.start()
        unittest.main(argv=[sys.argv[0], "-v", *sys.argv[3:]])
    finally:
        cluster.close()
