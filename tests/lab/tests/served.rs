//! The lab through the real ssh client.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use fabric_doctor_lab::scenario::{Access, Switch, System};
use fabric_doctor_lab::{Lab, Request, Scenario};

/// Both streams of a script fed to `sh -s`.
fn run(config: &Path, device: &str, script: &str) -> Result<String> {
    let mut ssh = Command::new("ssh");
    ssh.arg("-F").arg(config).args(["-o", "BatchMode=yes", device, "sh -s"]);
    let mut child =
        ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // A refused login may close the pipe first.
    let _ = child.stdin.take().context("no stdin")?.write_all(script.as_bytes());
    let output = child.wait_with_output()?;
    Ok(String::from_utf8([output.stdout, output.stderr].concat())?)
}

#[test]
fn a_script_sees_only_the_simulated_host() -> Result<()> {
    let mut scenario = Scenario::named("dirty-lane")?;
    scenario.hosts[0].system.missing = vec!["ip".into()];
    scenario.hosts[0].system.hangs = vec!["ethtool -S".into()];
    let lab = Lab::start(scenario)?;
    let script = "PATH=$PATH:/usr/sbin:/sbin:/usr/bin\n\
                  read -r up _ </proc/uptime; echo \"up $up\"\n\
                  timeout 30 grep -sH . /sys/class/net/*/mtu\n\
                  timeout 30 sudo -n mlxlink -d mlx5_3\n\
                  timeout 0.2 ethtool -S ens1f0np0; echo \"hung $?\" | cat\n\
                  ip link\n";
    let said = run(&lab.ssh_config(), "gpu017", script)?;
    for expected in [
        "up 1062",
        "\n/sys/class/net/ens4f0np0/mtu:9000\n",
        ": Active",
        "hung 124",
        "ip: not found",
    ] {
        assert!(said.contains(expected), "no {expected:?} in {said}");
    }
    assert!(!said.contains("eth0"), "{said}");

    let log = lab.log();
    assert_eq!(
        log[0].request,
        Request::Exec { command: "sh -s".into(), script: Some(script.into()) }
    );
    let argv = ["grep", "-sH", ".", "/sys/class/net/*/mtu"].map(String::from).into();
    assert_eq!((log[1].device.as_str(), &log[1].request), ("gpu017", &Request::Tool { argv }));
    Ok(())
}

#[test]
fn the_bastion_leads_to_the_switch_and_stray_files_show() -> Result<()> {
    let lab = Lab::start(Scenario::default())?;
    assert!(lab.stray_files()?.is_empty());
    let said = run(&lab.jump_ssh_config(), "leaf03", "nv show system -o json; touch left")?;
    assert!(said.contains("Cumulus Linux"), "{said}");
    assert_eq!(lab.sshd().log()?.matches("Accepted publickey").count(), 2);
    assert_eq!(lab.stray_files()?.len(), 1);
    Ok(())
}

#[test]
fn each_kind_of_closed_door_is_real() -> Result<()> {
    let doors = [
        ("refusing", Access::RefusedLogin, "Permission denied"),
        ("unknown", Access::UnknownHostKey, "Host key verification failed"),
        ("changed", Access::ChangedHostKey, "IDENTIFICATION HAS CHANGED"),
        ("unreachable", Access::Unreachable, "Connection refused"),
    ];
    let switches = doors.map(|(name, access, _)| Switch {
        name: name.into(),
        system: System { access, ..System::default() },
        ..Switch::default()
    });
    let lab = Lab::start(Scenario { switches: switches.into(), ..Scenario::default() })?;
    for (name, _, expected) in doors {
        let said = run(&lab.ssh_config(), name, "id")?;
        assert!(said.contains(expected), "{name}: {said}");
    }
    assert!(lab.log().is_empty());
    Ok(())
}
