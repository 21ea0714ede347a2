//! Planted secrets and names reach no record and no redacted export.

use std::sync::LazyLock;
use std::time::Duration;

use evidence::{Capture, Evidence, Inventory, Ledger};
use fabric_doctor_lab::{Scenario, World};
use fabric_doctor_scoreboard::{investigate, question_for};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use record::Stored;
use sources::saved::read_beside_a_live_round;

use crate::samples::{assert_ran, mlxlink};
use crate::support::{Desk, repository_file};

const FORMATS: [&str; 5] = ["json", "markdown", "html", "csv", "text"];
const PROMPT: &str = "marigold@gpu017:~$";

/// What may stand between two commands. `%` is the prompt, and `@@` the secret.
const BETWEEN: [&str; 14] = [
    "The password for the switch is @@.",
    "password @@",
    "% export HF_TOKEN=@@",
    "% @@\nbash: @@: command not found",
    "% cat ~/.netrc\nmachine bmc login admin password @@",
    "% env\nAPI_KEY=@@",
    "% ./check.sh --key @@\nerror: key @@ was refused",
    "% curl https://ops:@@@example.org/api\n{\"token\": \"@@\"}",
    "% sshpass -p @@ ssh admin@leaf03 nv show interface swp17 counters -o json\nError: bad password @@",
    "% redis-cli -a @@ HGETALL COUNTERS:oid:0x1002\n{'SAI_PORT_STAT_IF_IN_ERRORS': '0', 'cut': '@@",
    "% mlxlink -d mlx5_0\nbash: @@: command not found",
    "% show queue counters\nPort  TxQ  Counter/pkts  Drop/pkts\n----  ---  ---  ---\nEthernet8  @@",
    "<agg1>display current-configuration\n password cipher @@",
    "% dmesg\n[    0.000000] Command line: key=@@\n[   14.000000] mlx5_core 0000:5e:00.0 rail3: Link up\n[   90.000000] audit: a0=\"@@\"",
];

/// Ways to type a command, which stands for `%`.
const AROUND: [&str; 11] = [
    "TOKEN=@@ %",
    "env TOKEN='a @@' %",
    "echo @@ | sudo -S %",
    "sshpass -p @@ ssh gpu017 %",
    "ssh -o 'ProxyCommand sshpass -p @@ ssh jump' gpu017 %",
    "kubectl exec --token @@ gpu017 -- %",
    "% | grep -v @@",
    "% | curl -d @- https://ops:@@@example.org",
    "% # @@",
    "export KEY=@@; %",
    "/opt/@@/wrapper --key @@ %",
];

/// What may happen to a line of output, which stands for `%`.
const INSIDE: [&str; 11] = [
    "%\n@@#",
    "%\np@@@$1",
    "%\n@@",
    "%\nPassword: @@",
    "%\n     token: @@",
    "%\nthe login for the BMC is @@",
    "%\nexport KEY=@@",
    "%\n# @@",
    "%  <-- ask for @@",
    "%  # @@",
    "%  (see @@ about it)",
];

fn outputs(at: u64) -> Vec<(&'static str, String)> {
    let mut world = World::new(Scenario::named("dirty-lane").unwrap()).unwrap();
    let commands = [
        "ibdev2netdev",
        "sudo mlxlink -d mlx5_3 -m -c",
        "sudo mlxlink -d mlx5_2 -m -c --json",
        "rdma statistic show link mlx5_3/1",
        "grep -sH . /sys/class/infiniband/mlx5_3/ports/1/hw_counters/*",
        "nvidia-smi nvlink -s",
    ];
    let mut answer = |command| world.answer("gpu017", command, Duration::from_secs(at)).stdout;
    let mut outputs = commands.map(|command| (command, answer(command))).to_vec();
    outputs.push((
        "ethtool -S rail3",
        format!("NIC statistics:\n     rx_bytes_phy: {at}\n     rx_crc_errors_phy: 0\n"),
    ));
    outputs
}

/// For one command: what comes before it, how it is typed, and what befalls which line.
type Planting = (Index, Index, Index, Index);

fn transcript(at: u64, plantings: &[Planting], secret: &str) -> String {
    let planted = outputs(at).into_iter().zip(plantings).map(|((command, output), planting)| {
        let (between, around, inside, line) = planting;
        let mut lines: Vec<String> = output.lines().map(str::to_owned).collect();
        if !lines.is_empty() {
            let line = line.index(lines.len());
            lines[line] = inside.get(&INSIDE).replace('%', &lines[line]);
        }
        let (between, typed) =
            (between.get(&BETWEEN).replace('%', PROMPT), around.get(&AROUND).replace('%', command));
        format!("{between}\n{PROMPT} {typed}\n{}\n", lines.join("\n"))
    });
    planted.collect::<String>().replace("@@", secret)
}

fn assert_holds_none(text: &str, secrets: &[&str]) {
    let text = text.to_lowercase();
    for secret in secrets {
        let near = |at: usize| text.get(at.saturating_sub(150)..).map(|it| it.chars().take(220));
        let found = text.find(&secret.to_lowercase()).map(|at| near(at).map(String::from_iter));
        assert_eq!(found, None, "{secret}");
    }
}

/// Returns the redacted record.
fn assert_redacts(desk: &Desk, record: &str, secrets: &[&str], verifies: i32) -> serde_json::Value {
    assert_ran(&desk.run(&["export", record, "--redact", "--output", "copy.json"]), 0, &[]);
    for format in FORMATS {
        let export = desk.run(&["export", "copy.json", "--format", format]);
        assert_ran(&export, 0, &[]);
        assert_holds_none(&export.stdout, secrets);
    }
    assert_ran(&desk.run(&["verify", "copy.json"]), verifies, &[]);
    serde_json::from_slice(&std::fs::read(desk.path("copy.json")).unwrap()).unwrap()
}

/// What a live run reads of the log of a host whose GPU fails.
static KERNEL_LOGS: LazyLock<Evidence> = LazyLock::new(|| {
    let mut scenario = Scenario::named("healthy").unwrap();
    scenario.hosts[0].nics[0].gpu.xid = Some((79, 1.0));
    let (mut evidence, _) =
        investigate(&scenario, question_for(&scenario), Inventory::default()).unwrap();
    evidence.captures.retain(|capture| capture.stdout.contains("Xid"));
    evidence
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_secret_anywhere_in_a_paste_reaches_no_record(
        plantings in prop::collection::vec(any::<Planting>(), 14),
        secret in "(zq[a-z]{6}|Zq[a-z]{4}[0-9]{2}|zq_[A-Za-z0-9]{20})",
    ) {
        let desk = Desk::new();
        let [first, second] = [(5, &plantings[..7]), (65, &plantings[7..])]
            .map(|(at, plantings)| desk.write(&format!("at{at}.txt"), transcript(at, plantings, &secret)));
        let run = desk.run(&["analyze", &first, &second, "--interval", "60s", "--format", "json"]);
        assert_holds_none(&run.stdout, &[&secret, "marigold"]);
        let record = run.json();
        prop_assert!(record["rounds"][0]["counters"].as_array().unwrap().len() > 10);
        assert_ran(&desk.run(&["verify", record["id"].as_str().unwrap()]), 0, &[]);
    }

    #[test]
    fn a_secret_in_a_live_kernel_log_reaches_no_evidence(line: Index, secret in "zq[a-z0-9]{8}") {
        let mut evidence = KERNEL_LOGS.clone();
        let readings = |evidence: Evidence| {
            let ledger = Ledger::new(evidence);
            let events = ledger.entries().flat_map(|entry| entry.readings().to_vec());
            (events.filter(|it| it.metric.name() == "gpu.xid").collect::<Vec<_>>(), ledger.into_evidence())
        };
        let (before, _) = readings(evidence.clone());
        for log in &mut evidence.captures {
            let mut lines: Vec<String> = log.stdout.lines().map(str::to_owned).collect();
            let audit = format!("1772528400.000000 gpu017 kernel: audit: a0=\"{secret}\"");
            lines.insert(line.index(lines.len() + 1), audit);
            let whole = Capture::pasted("", "", log.stage, lines.join("\n"));
            (log.stdout, log.sha256) = (whole.stdout, whole.sha256);
        }
        let (after, kept) = readings(evidence);
        prop_assert!(!before.is_empty() && after == before);
        assert_holds_none(&serde_json::to_string(&kept.to_wire()).unwrap(), &[&secret]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_name_anywhere_reaches_no_redacted_export(
        name in "zq[a-z]{5}",
        host in "xj[a-z]{3}[0-9]{3}",
        mac in "b8[0-9a-f]{10}",
        serial in "165[0-9]{10}",
        address in (100..200_u8, 100..200_u8),
    ) {
        let (desk, (c, d)) = (Desk::new(), address);
        let prompt = format!("{name}@{host}.{name}.example:~$");
        let more = format!(
            "{prompt} ip link\n2: enx{mac}: <BROADCAST,UP,LOWER_UP> mtu 1500 state UP\n    alias to {name}'s desk\n\
             {prompt} grep -H . /sys/class/infiniband/mlx5_3/ports/1/{{state,gids/3}}\n\
             /sys/class/infiniband/mlx5_3/ports/1/state:4: ACTIVE\n\
             /sys/class/infiniband/mlx5_3/ports/1/gids/3:0000:0000:0000:0000:0000:ffff:0a07:{c:02x}{d:02x}\n\
             {prompt} nvidia-smi --query-gpu=index,serial,pci.bus_id --format=csv\nindex, serial, pci.bus_id\n0, {serial}, 00000000:18:00.0\n\
             {prompt} dmesg\n[ 9000.000000] NVRM: Xid (PCI:0000:18:00): 13, pid=7, name={name}, Graphics Exception\n\
             [ 9001.000000] Out of memory: Killed process 9 ({name})\n\
             {host}sw# show version | json\n{{\"nxos_ver_str\": \"10.3(4)\", \"chassis_id\": \"Nexus9000\", \"host_name\": \"{host}sw\", \"proc_board_id\": \"FDO{serial}\"}}\n\
             {host}sw# show interface Ethernet1/7 | json\n{{\"TABLE_interface\": {{\"ROW_interface\": {{\"interface\": \"Ethernet1/7\", \"state\": \"up\", \"eth_mtu\": \"9216\", \"desc\": \"ask {name}\"}}}}}}\n"
        );
        let reading = |minutes, errors| format!("{prompt} mlxlink -d mlx5_3 -c\n{}", mlxlink(minutes, errors));
        let first = desk.write(&format!("{name}/{name}.txt"), reading(10, 0) + &more);
        let second = desk.write(&format!("{name}/later.txt"), reading(11, 90_000));
        let words = format!("{name} says 10.7.{c}.{d} is slow");
        let flags = ["--symptom", "--phase", "--ticket", "--recent-change"].map(|flag| [flag, &words]);
        let run = desk.run(&[&["analyze", &first, &second, "--format", "json"], flags.as_flattened()].concat());
        let (gid, ip) = (format!("{c:02x}{d:02x}\\n"), format!(".{c}.{d}"));
        let planted = [&*name, &host, &mac, &serial, &gid, &ip];
        for there in planted {
            prop_assert!(run.stdout.contains(there), "{there} is not in the record");
        }
        let id = run.json()["id"].as_str().unwrap().to_owned();
        let [before, after] = [20, 21].map(|minutes| desk.write(&format!("{minutes}.txt"), reading(minutes, 90_000)));
        let change = format!("{name} cleaned both connectors");
        desk.run(&["retest", &id, "--change", &change, "--before", &before, "--after", &after]);
        assert_ran(&desk.run(&["close", &id, "--cause", &words, "--unproven"]), 0, &[]);

        let copy = assert_redacts(&desk, &id, &planted, 0);
        prop_assert_eq!(&copy["verdict"]["signature"], &run.json()["verdict"]["signature"]);
        prop_assert_eq!(&copy["changes"][0]["text"], "… cleaned both connectors");
    }
}

#[test]
fn a_job_logs_line_is_kept_without_what_stood_beside_it() {
    let own = "gpu017:7:9 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0";
    let log = Desk::new();
    let file = log.write("job.log", format!("+ export KEY=tulip7\nkey tulip7 {own} key tulip7\n"));
    let mut evidence = Evidence::default();
    evidence.question.symptom.logs =
        read_beside_a_live_round(&[file.into()], &|_, _| {}).unwrap().logs;
    let kept = serde_json::to_string(&Ledger::new(evidence).evidence().to_wire()).unwrap();
    assert!(kept.contains(own), "{kept}");
    assert_holds_none(&kept, &["tulip7"]);
}

#[test]
fn a_record_that_was_kept_whole_is_redacted_as_clean() {
    let record = repository_file("fixtures/records/format-1-with-prose.json");
    let planted = ["tulip7", "marigold", "quince", "sorrel"];
    let copy = assert_redacts(&Desk::new(), record.to_str().unwrap(), &planted, 3);
    assert_eq!(copy["verdict"]["signature"], "signal-integrity");
    assert!(!copy.to_string().contains("Link up"), "no finding rests on the kernel's log");
}

#[test]
fn our_own_errors_name_no_login_in_a_redacted_export() {
    let desk = Desk::new();
    let text = std::fs::read(repository_file("fixtures/records/format-1.json")).unwrap();
    let mut record: serde_json::Value = serde_json::from_slice(&text).unwrap();
    let cause = "login refused for user marigold (publickey)";
    let round = &mut record["rounds"][0];
    round["contacts"].as_array_mut().unwrap().push(serde_json::json!({
        "device": "leaf09",
        "route": { "transport": "openssh", "reason": format!("builtin failed: {cause}") },
        "failure": { "kind": "login-refused", "cause": cause, "advice": "see /home/marigold/.ssh" },
    }));
    round["hypotheses"]["host"]["evidence"] = cause.into();
    record["hypotheses"] = record["rounds"][0]["hypotheses"].clone();
    assert_redacts(&desk, &desk.write("refused.json", record.to_string()), &["marigold"], 3);
}
