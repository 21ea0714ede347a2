//! `--via kubernetes`, through the lab's stand-in kubectl. `make test-kubernetes` has a real cluster.

use std::path::PathBuf;

use fabric_doctor_lab::{Lab, Scenario};
use serde_json::{Value, json};

use crate::samples::{assert_follows_the_schema, assert_ran};
use crate::support::{Desk, Route, Run};

struct Cluster {
    desk: Desk,
    lab: Lab,
    folder: PathBuf,
}

impl Cluster {
    fn start(scenario: Scenario, pods: &[Value]) -> Self {
        let lab = Lab::start(scenario).unwrap();
        Self { desk: Desk::new(), folder: lab.cluster(pods).unwrap(), lab }
    }

    fn run(&self, line: &str) -> Run {
        let path = format!("{}:{}", self.folder.display(), std::env::var("PATH").unwrap());
        let mut command = self.desk.command(&line.split(' ').collect::<Vec<_>>());
        command.env("PATH", path).env("KUBECONFIG", self.folder.join("config"));
        Run::of(command.args(["--format", "json", "--ssh-config"]).arg(self.lab.ssh_config()))
    }

    fn sent_to(&self, pod: &str) -> String {
        std::fs::read_to_string(self.folder.join(format!("{pod}.calls"))).unwrap_or_default()
    }
}

fn daemon(name: &str, node: &str, hides: &str) -> Value {
    json!({
        "metadata": {"name": name, "namespace": "net", "annotations": {"lab/hides": hides}},
        "spec": {
            "nodeName": node,
            "hostNetwork": !name.starts_with("nvidia-driver"),
            "containers": [{"name": "main", "securityContext": {"privileged": true}}],
        },
    })
}

fn worker(index: usize, node: &str, annotations: &Value) -> Value {
    json!({
        "metadata": {
            "name": format!("train-{index}-x7k"),
            "namespace": "team-tulip",
            "labels": {
                "batch.kubernetes.io/job-name": "train",
                "batch.kubernetes.io/job-completion-index": index.to_string(),
            },
            "annotations": annotations,
        },
        "spec": {"nodeName": node, "hostname": format!("train-{index}"), "containers": [{"name": "node"}]},
        "status": {"phase": "Running", "containerStatuses": [{"name": "node", "state": {"running": {}}}]},
    })
}

fn answer(record: &Value) -> Value {
    let verdict = &record["verdict"];
    let statuses = record["hypotheses"].as_object().unwrap().values().map(|it| &it["status"]);
    let location = &verdict["location"];
    json!([
        verdict["rule"],
        location["device"],
        location["port"],
        location["part"],
        statuses.collect::<Vec<_>>()
    ])
}

#[test]
fn a_verdict_is_that_of_ssh_though_the_gpus_need_a_pod_of_their_own() {
    for name in ["dirty-lane", "hot-gpu"] {
        let scenario = Scenario::named(name).unwrap();
        let node = scenario.hosts[0].name.clone();
        let pods = [daemon("tools", &node, "nvidia-"), daemon("nvidia-driver-x", &node, "")];
        let cluster = Cluster::start(scenario.clone(), &pods);
        let line = format!(
            "investigate --via kubernetes --host {node} --window {}",
            scenario.expect.window_s
        );
        let (run, over_ssh) = std::thread::scope(|scope| {
            // Two runs on one lab would contend for its adapters' firmware.
            let over_ssh = scope.spawn(|| {
                Desk::new().investigate(
                    &Lab::start(scenario.clone()).unwrap(),
                    Route::Builtin,
                    &scenario,
                    &[],
                )
            });
            let symptom = scenario.expect.symptom.as_ref().map_or("", |_| " --symptom slow");
            (cluster.run(&(line + symptom)), over_ssh.join().unwrap())
        });
        assert_eq!(answer(&run.json()), answer(&over_ssh.json()), "{name}");
        assert_eq!(run.status, 1);
        assert!(
            run.stderr.contains(
                "in pod net/tools; nvidia-imex-ctl, nvidia-smi in pod net/nvidia-driver-x"
            ),
            "{}",
            run.stderr
        );
        assert!(cluster.sent_to("nvidia-driver-x").contains("nvidia-smi -q -x"));
        assert!(!cluster.sent_to("nvidia-driver-x").contains("mlxlink"));
        assert_eq!(cluster.lab.changes(), [""; 0]);
    }
}

#[test]
fn a_jobs_name_leads_through_its_log_to_the_node_and_the_pod() {
    let mut scenario = fabric_doctor_scoreboard::fleet_scenario(2, 2, 8, 1);
    scenario.hosts[1].nics[1].to_host.loss_db = vec![0.0, 0.0, 6.5, 0.0];
    let log = "2026-03-03T09:00:00.1Z train-1:7:9 [0] transport/net_ib.cc:1 NCCL WARN NET/IB : mlx5_1:1 Got async event : port error\n";
    let pods = [
        daemon("tools-a", "gpu001", ""),
        daemon("tools-b", "gpu002", ""),
        worker(0, "gpu001", &json!({})),
        worker(1, "gpu002", &json!({"lab/log": log})),
    ];
    let cluster = Cluster::start(scenario, &pods);
    let record = cluster.run("sweep --via kubernetes --job train --window 3s").json();
    let (id, location) = (record["id"].as_str().unwrap(), &record["verdict"]["location"]);
    assert_eq!(
        json!([location["device"], location["port"], location["pods"]]),
        json!(["gpu002", "mlx5_1", ["train-1-x7k"]])
    );
    assert_eq!(record["symptom"]["logs"]["suspects"][0]["host"], "gpu002");
    assert_follows_the_schema(&record);
    assert_eq!(cluster.sent_to("train-1-x7k"), "");
    assert_ran(&cluster.desk.run(&["show", id]), 0, &["(pod train-1-x7k)"]);
    let shared = cluster.desk.run(&["export", id, "--redact", "--format", "json"]);
    assert_eq!(shared.status, 0, "{}", shared.stderr);
    for name in ["tulip", "train-1", "tools-b", "gpu002"] {
        assert!(!shared.stdout.contains(name), "{name}");
    }
    let unknown = cluster.run("sweep --via kubernetes --job other");
    assert_ran(&unknown, 4, &["no pod of this namespace belongs to a job called other"]);
    assert_ran(&cluster.run("sweep --job train --namespace a"), 2, &["add --via kubernetes"]);
}

#[test]
fn a_function_that_only_the_jobs_pod_sees_is_read_there_and_counted_with_its_port() {
    let scenario = toml::from_str("title = 'a'\n[expect]\nsignature = 'no-fault-found'\n[[host]]\n[[host.nic]]\njob_on_vf = 'here'").unwrap();
    let networks =
        json!([{"name": "default"}, {"device-info": {"pci": {"rdma-device": "mlx5_3"}}}]);
    let owner =
        worker(0, "gpu017", &json!({"k8s.v1.cni.cncf.io/network-status": networks.to_string()}));
    let cluster = Cluster::start(scenario, &[daemon("tools", "gpu017", "mlx5_3"), owner]);
    let record = cluster.run("investigate --via kubernetes --job train --window 2s").json();
    let left_out = record["rounds"][0]["left_out"].as_array().unwrap();
    assert!(
        left_out.iter().any(|it| it["port"] == "mlx5_3" && it["counted_with"] == "mlx5_0"),
        "{left_out:?}"
    );
    let counters = "/sys/class/infiniband/mlx5_3/ports/1/hw_counters";
    assert_eq!(cluster.sent_to("train-0-x7k").matches(counters).count(), 2);
    assert!(!cluster.sent_to("tools").contains(counters));
}
