//! Collection under the real sudo, with the rules that `check` wrote and no others.
//!
//! Each call of sudo gets a mount namespace of its own, so the machine's sudoers is never touched.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fabric_doctor_lab::ibsim::{Fabric, Plan};
use serde_json::{Value, json};

use crate::support::{Desk, Route, Run, start, write_program};

const PRIVILEGED: [&str; 8] =
    ["dcb", "dmesg", "ethtool", "journalctl", "lldpctl", "lspci", "mlnx_qos", "mlxlink"];

/// A real sudo, as `nobody` calls it.
struct RealSudo {
    program: PathBuf,
    sudoers: PathBuf,
    secure_path: PathBuf,
}

/// The folder of sudo and visudo. `make test-sudo-rs` names one that holds sudo-rs.
fn own_build() -> Option<PathBuf> {
    std::env::var_os("SUDO_UNDER_TEST").map(PathBuf::from)
}

impl RealSudo {
    fn new(program: PathBuf, secure_path: &Path) -> Self {
        assert!(rustix::process::geteuid().is_root(), "only root can lend sudo another sudoers");
        let sudoers = program.with_extension("rules");
        // A build is set-user-ID only in this namespace, where it stands in for the system's sudo.
        let install = own_build().map_or(String::new(), |folder| {
            let build = folder.join("sudo");
            format!(
                "mount -t tmpfs lab /mnt; install -m 4755 {} /mnt; mount --bind /mnt/sudo /usr/bin/sudo; ",
                build.display()
            )
        });
        let inside = r#"mount --bind "$0" /etc/sudoers; exec setpriv --reuid nobody --regid nogroup --clear-groups /usr/bin/sudo "$@""#;
        let script = format!(
            "PATH=/usr/bin:/bin; export PATH; exec unshare --mount sh -ec '{install}{inside}' {} \"$@\"",
            sudoers.display()
        );
        write_program(&program, &script);
        let sudo = Self { program, sudoers, secure_path: secure_path.to_owned() };
        sudo.allow("");
        sudo
    }

    fn allow(&self, rules: &str) {
        let defaults = format!("Defaults !fqdn, secure_path={}\n", self.secure_path.display());
        fs::write(&self.sudoers, defaults + rules).unwrap();
        fs::set_permissions(&self.sudoers, fs::Permissions::from_mode(0o440)).unwrap();
        let visudo = own_build().unwrap_or_else(|| "/usr/sbin".into()).join("visudo");
        let checked = Run::of(Command::new(visudo).args(["-c", "-f"]).arg(&self.sudoers));
        assert_eq!(checked.status, 0, "{checked:?}\n{rules}");
    }

    /// Asks, and runs nothing.
    fn would_run(&self, line: &str) -> bool {
        Run::of(Command::new(&self.program).args(["-n", "-l"]).args(line.split(' '))).status == 0
    }
}

fn rules_for(host: &str, config: &Path) -> String {
    let args = ["check", "--host", host, "--sudoers", "--sudoers-for", "nobody", "--ssh-config"];
    let run = Run::of(Desk::new().command(&args).arg(config));
    assert_eq!(run.status, 0, "{run:?}");
    run.stdout
}

fn commands(record: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let captures = record["rounds"][0]["captures"].as_array().unwrap().iter();
    captures.map(|capture| (capture["command"].as_str().unwrap(), &capture["exit_status"]))
}

#[test]
#[ignore = "needs root; make test-sudo runs it"]
fn the_rules_let_a_whole_investigation_through_and_nothing_that_changes_a_device() {
    let ((lab, scenario), desk) = (start("dirty-lane"), Desk::new());
    let (folder, device) = (lab.sshd().dir(), lab.sshd().dir().join("devices/gpu017"));
    let (bin, fakes) = (device.join("bin"), device.join("fakes"));
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(&fakes).unwrap();
    fs::rename(bin.join("sudo"), fakes.join("sudo")).unwrap();
    // A tool has the lab's root only when the real sudo has started it, and has emptied its environment.
    let session = "export SSH_CONNECTION='. . 127.0.1.2' FABRIC_DOCTOR_LAB_SOCKET";
    for tool in PRIVILEGED {
        fs::rename(bin.join(tool), fakes.join(tool)).unwrap();
        let (socket, fakes) = (lab.socket().display().to_string(), fakes.display());
        let as_root = format!("{session}={socket}; exec {fakes}/sudo -n {tool} \"$@\"");
        let script =
            format!("[ -z \"$SUDO_USER\" ] || {{ {as_root}; }}\nexec {fakes}/{tool} \"$@\"");
        write_program(&bin.join(tool), &script);
    }
    let sudo = RealSudo::new(bin.join("sudo"), &bin);
    let check = || desk.run_in(&lab, Route::Builtin, &["check", "--host", "gpu017"]).json();
    assert_eq!(check()["status"], "limited");

    sudo.allow(&rules_for("gpu017", &lab.ssh_config()));
    assert_eq!(check()["status"], "ok");
    let record = desk.investigate(&lab, Route::Builtin, &scenario, &[]).assert_verdict(&scenario);
    assert_eq!(record["gaps"], json!([]));
    let elevated: Vec<_> = commands(&record).filter(|(line, _)| line.starts_with("sudo")).collect();
    assert!(elevated.len() > 10 && elevated.iter().all(|(_, exit)| **exit == 0), "{elevated:#?}");

    assert!(sudo.would_run("mlxlink -d 0000:25:00.0 -m -c --json"));
    assert!(sudo.would_run("ethtool -m ens2f0np0"));
    let a_week = "journalctl _TRANSPORT=kernel -q --no-pager -o short-unix --since -168h";
    assert!(sudo.would_run(a_week));
    for line in [
        "mlxlink -d 0000:18:00.0 -pc",
        "mlxlink -d 0000:18:00.0 -pc -m -c --json",
        "mlxlink -d 0000:18:00.0 -m -c --json -a DN",
        "ethtool -s ens1f0np0 speed 1000",
        "mlnx_qos -i ens1f0np0 --trust pcp",
        "dmesg -C",
        "journalctl -k",
        &format!("{a_week} --vacuum-time=1s"),
    ] {
        assert!(!sudo.would_run(line), "{line}");
    }
    assert_eq!(lab.changes(), [""; 0]);
}

#[test]
#[ignore = "needs root; make test-sudo runs it"]
fn the_rules_allow_each_in_band_query_and_no_reset() {
    let (fabric, desk) = (Fabric::start(&Plan::default()).unwrap(), Desk::new());
    let rules = rules_for("gpu01", &fabric.ssh_config());
    let tool = rules.split_whitespace().find(|word| word.ends_with("/perfquery")).unwrap();
    let bin = Path::new(tool).parent().unwrap();
    fs::set_permissions(bin.parent().unwrap(), fs::Permissions::from_mode(0o755)).unwrap();
    let sudo = RealSudo::new(desk.path("sudo"), bin);
    sudo.allow(&rules);
    // From here on the queries are refused unless they come through sudo, which notes each.
    let (queries, real) = (desk.path("queries"), bin.with_file_name("real"));
    fs::create_dir(&real).unwrap();
    for tool in ["smpquery", "perfquery", "ibtracert"] {
        fs::rename(bin.join(tool), real.join(tool)).unwrap();
        write_program(
            &bin.join(tool),
            "echo \"ibwarn: [7] mad_rpc_open_port: can't open UMAD port\" >&2; exit 255",
        );
    }
    let noting = format!(
        "shift; echo \"$*\" >>{}; tool=$1; shift; exec {}/$tool \"$@\"",
        queries.display(),
        real.display()
    );
    write_program(&bin.join("sudo"), &noting);

    let args = ["investigate", "--host", "gpu01", "--peer", "gpu02", "--window", "1", "--format"];
    let record =
        Run::of(desk.command(&args).args(["json", "--ssh-config"]).arg(fabric.ssh_config()));
    let (record, queries) = (record.json(), fs::read_to_string(queries).unwrap());
    let in_band = |line: &&str| ["smpq", "perfq", "ibtrac"].iter().any(|it| line.starts_with(it));
    let sent: std::collections::BTreeSet<_> = queries.lines().filter(in_band).collect();
    assert!(sent.len() > 20, "{sent:#?}");
    let is_read = |link: &Value| link["far"]["read"] == true;
    assert!(record["links"].as_array().unwrap().iter().all(is_read), "{:#}", record["gaps"]);
    for line in sent {
        assert!(sudo.would_run(line), "{line} under\n{rules}");
    }
    for line in [
        "perfquery -C mlx5_0 -P 1 -R 4 3",
        "perfquery -C mlx5_0 -P 1 4 3 -r",
        "perfquery -C mlx5_0 -P 1 -R -- 4 3",
    ] {
        assert!(!sudo.would_run(line), "{line}");
    }
}
