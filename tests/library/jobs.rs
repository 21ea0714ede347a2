//! From a job's own evidence to the ranks, the host and the part.

use std::io::{BufRead, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use diagnose::{Signature, Verdict};
use evidence::job::{CauseKind, Correlation};
use evidence::{Evidence, Inventory, Question};
use fabric_doctor_lab::World;
use fabric_doctor_lab::scenario::{Down, Feature, Host, JobLog, Resource};
use fabric_doctor_lab::sshd::{ALIAS, Sshd};
use fabric_doctor_scoreboard::{
    LabFleet, fleet_scenario, investigate, question_for, sweep_question_for, sweep_through,
};
use runbooks::Runbooks;
use serde_json::json;
use sources::collect::{LiveFleet, RunningJob};

use crate::job_files::{fixture, read, read_path};

const WAITS: &str = "all:all_reduce all:all_reduce!";
const NO_DUMPS: &[&str] = &[];

fn causes(logs: &Correlation) -> Vec<(CauseKind, Vec<u32>)> {
    let first = logs.causes.iter().filter(|it| it.kind != CauseKind::Effect);
    first.map(|it| (it.kind, it.ranks.clone())).collect()
}

#[test]
fn real_pytorch_jobs_name_the_rank_with_the_fault() {
    assert_eq!(causes(&read_path(fixture("healthy"))), []);
    for (job, kind) in [
        ("stall", CauseKind::Stuck),
        ("mismatch", CauseKind::Disagreement),
        ("kill", CauseKind::Signal),
        ("slow-loader", CauseKind::SlowLoader),
    ] {
        assert_eq!(causes(&read_path(fixture(job))), [(kind, vec![2])], "{job}");
    }
}

#[test]
fn waits_are_followed_to_their_root() {
    let of = |dumps: &[&str]| causes(&read("", dumps, &[]));
    let through_a_group = [WAITS, WAITS, "all:all_reduce 23:all_gather!", "all:all_reduce"];
    assert_eq!(of(&through_a_group), [(CauseKind::Stuck, vec![3])]);
    assert_eq!(
        of(&["all:recv>1!", "all:recv>2!", "all:all_reduce"]),
        [(CauseKind::Stuck, vec![2])]
    );
    assert_eq!(of(&["all:send>1!", "all:recv>0!"]), [(CauseKind::AllWaiting, vec![0, 1])]);
    assert_eq!(of(&["all:recv>1!", "all:recv>0!"])[0].0, CauseKind::Disagreement);
}

#[test]
fn the_first_death_is_told_from_those_that_it_caused() {
    let log = "[rank0]: torch.distributed.DistBackendError: NCCL error: remote process exited\n\
               [rank5]: torch.OutOfMemoryError: CUDA out of memory.\n\
               srun: error: gpu01: task 0: Killed\n";
    assert_eq!(causes(&read(log, NO_DUMPS, &[])), [(CauseKind::OutOfMemory, vec![5])]);
}

#[test]
fn each_kind_of_set_up_error_is_known_with_no_prefix() {
    for (line, id) in [
        ("Call to ibv_reg_mr failed with error Cannot allocate memory", "locked-memory"),
        ("Call to ibv_reg_mr_iova2 failed with error Bad address", "peer-memory"),
        ("NET/IB : Attempted to connect incompatible devices", "link-layers"),
        ("Call to ibv_modify_qp failed with error No data available", "gid-index"),
        ("Call to ibv_modify_qp failed with error Connection timed out", "queue-pair"),
        ("Driver bnxt_re does not support the kernel ABI of 6", "provider"),
        ("NET/IB : Unable to open device mlx5_0", "cannot-open"),
        ("Failed to open libibverbs.so[.1]", "no-library"),
        ("NET/IB : No device found.", "no-device"),
        ("UCX  WARN  network devices 'mlx5_0:1','mlx5_1:1' are not available, please", "no-device"),
        ("no active IB device found, exiting", "no-device"),
        ("Unable to dlopen libibverbs. Skipping IBGDA transport.", "no-library"),
        ("Failed to register memory 0x7f10a0000000: Bad address [14]", "peer-memory"),
        ("Failed to create completion queue: Cannot allocate memory [12]", "locked-memory"),
        ("No suitable GID found on mlx5_2/1", "gid-index"),
        (
            "ibv_create_ah(dlid=49152) for UD mlx5 connect on mlx5_0 failed: No such device",
            "queue-pair",
        ),
        (
            "NET/OFI Unable to register memory (type = 2) for device 0. RC: -12, Error: Cannot allocate memory",
            "locked-memory",
        ),
        ("Error: 15 (Unreachable remote - never received a response)", "libfabric-send"),
    ] {
        assert_eq!(read(line, NO_DUMPS, &[]).causes[0].detail, id);
    }
    let harmless = "NET/IB : No device found.\nn1:7:7 [0] NCCL INFO Using network AWS Libfabric";
    assert_eq!(causes(&read(harmless, NO_DUMPS, &[])), []);
}

/// Of 64 hosts with two ranks each, `gpu041` is changed. The log is of the job's start.
fn swept(dumps: &[&str], change: impl Fn(&mut Host)) -> Verdict {
    swept_with(dumps, |hosts| change(&mut hosts[40]))
}

fn swept_with(dumps: &[&str], change: impl Fn(&mut [Host])) -> Verdict {
    let mut scenario = fleet_scenario(64, 2, 16, 1);
    let log = World::new(scenario.clone()).unwrap().job_log(JobLog::Nccl).unwrap();
    let mut question = sweep_question_for(&scenario);
    if !dumps.is_empty() {
        let logs = read(&log, dumps, &[]);
        question.swept.clone_from(&logs.hosts);
        question.symptom.figure.clone_from(&logs.symptom);
        question.symptom.text = logs.symptom.as_ref().map(ToString::to_string);
        question.symptom.logs = Some(logs);
        scenario.hosts.iter_mut().flat_map(|host| &mut host.nics).for_each(|nic| nic.load = 0.0);
    }
    change(&mut scenario.hosts);
    let mut fleet = LabFleet::new(&scenario).unwrap();
    sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet)
        .unwrap()
        .1
        .verdict
}

#[track_caller]
fn assert_names(verdict: &Verdict, rule: &str, part: &str) {
    let at = &verdict.location;
    let named = at.part.as_ref().map(|it| &*it.name).or(at.port.as_deref());
    assert_eq!(
        (verdict.rule.map(runbooks::RuleId::name), at.device.as_deref(), named),
        (Some(rule), Some("gpu041"), Some(part)),
        "{verdict:?}"
    );
}

#[test]
fn a_hang_in_which_all_wait_leads_to_the_dead_link() {
    assert_names(
        &swept(&[WAITS; 128], |host| host.nics[1].down = Some(Down::Unplugged)),
        "link-down",
        "mlx5_1",
    );
}

#[test]
fn a_hang_leads_to_the_lost_gpu_and_not_to_its_process() {
    let mut dumps = [WAITS; 128];
    for last in [WAITS, "all:all_reduce", "-"] {
        dumps[81] = last;
        assert_names(
            &swept(&dumps, |host| host.nics[1].gpu.xid = Some((79, -600.0))),
            "gpu-xid",
            "gpu1",
        );
    }
}

#[test]
fn a_sweep_with_no_logs_finds_a_gpu_that_waits_for_the_disk() {
    let verdict = swept(&[], |host| host.nics[1].gpu.starved = Some((Resource::Io, 0.6)));
    assert_eq!(
        (verdict.rule.map(runbooks::RuleId::name), verdict.location.device.as_deref()),
        (Some("io-pressure"), Some("gpu041")),
        "{verdict:?}"
    );
}

#[test]
fn with_no_pressure_figures_a_sweep_goes_by_the_run_queues() {
    let verdict = swept(&[], |host| {
        host.machine.lacks = vec![Feature::Pressure];
        host.nics[1].gpu.starved = Some((Resource::Cpu, 0.6));
    });
    assert_names(&verdict, "cpu-pressure", "host");
}

/// The verdict on an idle host and on a sweep of sixteen, of which `gpu001` wrote the line.
fn beside_the_log(line: &str, change: impl Fn(&mut Host)) -> [Verdict; 2] {
    let mut scenario = fleet_scenario(16, 4, 16, 1);
    scenario.hosts.iter_mut().flat_map(|host| &mut host.nics).for_each(|nic| nic.load = 0.0);
    change(&mut scenario.hosts[0]);
    let [mut one, mut all] = [question_for(&scenario), sweep_question_for(&scenario)];
    one.symptom.logs = Some(read(&format!("gpu001:7:7 [0] NCCL WARN {line}"), NO_DUMPS, &[]));
    all.symptom.logs.clone_from(&one.symptom.logs);
    let (site, fleet) = (Inventory::default, &mut LabFleet::new(&scenario).unwrap());
    let swept = sweep_through(all, site(), Runbooks::built_in(), fleet).unwrap().1;
    [investigate(&scenario, one, site()).unwrap().1.verdict, swept.verdict]
}

#[test]
fn a_nic_that_the_log_names_leads_by_its_history_though_the_host_is_idle() {
    let with_a_history = |host: &mut Host| {
        host.nics[1].history = toml::from_str("flaps = 2\nto_host.uncorrectable = 4000").unwrap();
    };
    for verdict in beside_the_log("NET/IB : mlx5_1:1 Got async event : port error", with_a_history)
    {
        let at = (verdict.location.device.as_deref(), verdict.location.port.as_deref());
        assert_eq!(at, (Some("gpu001"), Some("mlx5_1")), "{verdict:?}");
        assert_eq!(verdict.signature, Signature::SignalIntegrity, "{verdict:?}");
    }
}

#[test]
fn a_set_up_error_comes_with_what_the_host_shows_now() {
    let says = |line, change: fn(&mut Host), words: &str| {
        let [verdict, _] = beside_the_log(line, change);
        assert!(verdict.statement.contains(words), "{verdict:?}");
    };
    let line = "Call to ibv_reg_mr_iova2 failed with error Bad address";
    says(line, |_| {}, "A peer-memory module is loaded on gpu001");
    says(
        line,
        |it| it.machine.lacks = vec![Feature::PeerMemory],
        "No peer-memory module is loaded on gpu001",
    );
    let line = "Call to ibv_modify_qp failed with error No data available";
    says(line, |it| it.nics[2].gid_index = 5, "1,5 on gpu001 mlx5_2; 1,3 on gpu001 mlx5_0");
}

#[test]
fn the_watchdogs_counts_and_two_readings_of_ras_name_the_rank_that_is_behind() {
    let status = |(rank, enqueued)| {
        format!(
            "[rank{rank}]: [PG ID 0 PG GUID 0(default_pg) Rank {rank}] Last enqueued NCCL work: {enqueued}, last completed NCCL work: 7.\n"
        )
    };
    let log = [(0, 8), (1, 7), (2, 8)].map(status).concat();
    assert_eq!(causes(&read(&log, NO_DUMPS, &[])), [(CauseKind::Stuck, vec![1])]);

    let report = |counts: [u32; 3]| {
        let rank = |(rank, count)| json!({ "rank": rank, "host": "gpu01", "pid": 70 + rank, "collective_counts": { "AllReduce": count } });
        let ranks: Vec<_> = (0..).zip(counts).map(rank).collect();
        json!({ "communicators_count": 1, "communicators": [{ "hash": "0xab", "size": 3, "ranks": ranks }] }).to_string()
    };
    let of = |first, second| causes(&read(&(report(first) + &report(second)), NO_DUMPS, &[]));
    assert_eq!(of([9, 9, 8], [9, 9, 8]), [(CauseKind::Stuck, vec![2])]);
    assert_eq!(of([9, 9, 8], [40, 40, 39]), []);
}

#[test]
fn hosts_that_all_wait_for_the_disk_single_nobody_out() {
    let starve = |host: &mut Host| host.nics[1].gpu.starved = Some((Resource::Io, 0.6));
    assert_eq!(swept_with(&[], |hosts| hosts.iter_mut().for_each(starve)).rule, None);
}

/// Four real processes behind a real sshd, with the dumps of a stall, and a RAS that gives these counts for rank 1 in turn.
fn running(
    id: &str,
    dumps_age: Duration,
    counts: [u32; 2],
) -> Vec<(CauseKind, Vec<u32>, Vec<String>)> {
    let (folder, ras) =
        (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let id = format!("{}{id}", std::process::id());
    let ranks = [0, 1, 2, 3].map(|rank| {
        let path = folder.path().join(format!("rank_{rank}"));
        std::fs::copy(fixture(&format!("stall/rank_{rank}")), &path).unwrap();
        std::fs::File::open(path)
            .unwrap()
            .set_modified(std::time::SystemTime::now() - dumps_age)
            .unwrap();
        let mut process = Command::new("cat");
        process.env("SLURM_JOB_ID", &id).env("RANK", rank.to_string()).stdin(Stdio::piped());
        process.env("NCCL_RAS_ADDR", ras.local_addr().unwrap().to_string());
        process.env("TORCH_FR_DUMP_TEMP_FILE", folder.path().join("rank_")).spawn().unwrap()
    });
    std::thread::spawn(move || {
        for (count, client) in counts.into_iter().zip(ras.incoming()) {
            let mut client = std::io::BufReader::new(client.unwrap());
            assert_eq!(client.by_ref().lines().next().unwrap().unwrap(), "verbose status");
            let most = count + 1;
            write!(client.get_mut(), "#0-0 (ab) MISMATCH\n  3 ranks have launched up to operation {most}\n  Rank 1 has launched up to operation {count} -- GPU 1 managed by process 7 on node 192.0.2.1\n").unwrap();
        }
    });
    let question = Question { host: Some(ALIAS.to_owned()), ..Question::default() };
    let sshd = Sshd::builder().unwrap().start().unwrap();
    let options = transport::Options {
        choice: transport::Choice::Auto,
        ssh_config: Some(sshd.write_ssh_config("config", "").unwrap()),
        connect_timeout: Duration::from_mins(1),
        password: Box::new(|_| None),
        kubernetes: transport::kubernetes::Access::default(),
    };
    let fleet = &mut LiveFleet::new(transport::Connector::new(options), Arc::default());
    let (evidence, started) =
        (Evidence { question, ..Evidence::default() }, Utc::now() - TimeDelta::minutes(10));
    let job =
        RunningJob::ask((&id, started), evidence, Duration::ZERO, Runbooks::built_in(), fleet)
            .unwrap();
    assert!(
        ranks.map(|mut it| it.wait().unwrap().success()) == [true; 4] && job.processes.len() == 4
    );
    let logs = sources::saved::read_beside_a_live_round(&job.files, &|_, _| {}).unwrap().logs;
    let placed = logs.into_iter().flat_map(|mut logs| {
        sources::logs::add_processes(&mut logs, &job.processes);
        logs.causes
    });
    placed.map(|it| (it.kind, it.ranks, it.hosts)).collect()
}

#[test]
fn a_running_job_gives_its_fresh_dumps_and_a_hang_that_ras_shows_twice() {
    let stuck = |rank| [(CauseKind::Stuck, vec![rank], vec![ALIAS.to_owned()])];
    let of_an_earlier_job = Duration::from_mins(20);
    assert_eq!(running("1", Duration::ZERO, [5, 9]), stuck(2));
    assert_eq!(running("2", of_an_earlier_job, [5, 5]), stuck(1));
    assert_eq!(running("3", of_an_earlier_job, [5, 9]), []);
}
