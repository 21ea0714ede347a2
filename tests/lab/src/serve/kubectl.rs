//! A stand-in for kubectl. `KUBECONFIG` names a file of pods, and an exec reaches the pod's node.
//!
//! A pod's annotation `lab/log` is its log. Lines that hold a word of `lab/hides` are dropped from
//! what its commands print, as if it lacked that tool or device.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

pub(super) const NAME: &str = "kubectl";

pub(super) fn run(argv: &[String]) -> Result<i32> {
    let file = std::env::var_os("KUBECONFIG").context("KUBECONFIG is not set")?;
    let cluster: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
    let pods = cluster["pods"].as_array().context("no pods")?;
    let named =
        |name: &str| pods.iter().find(|pod| pod["metadata"]["name"] == name).context("no such pod");
    let list = |keeps: &dyn Fn(&Value) -> bool| {
        println!("{}", json!({"items": pods.iter().filter(|pod| keeps(pod)).collect::<Vec<_>>()}));
    };
    let words: Vec<&str> =
        argv[1..].iter().map(String::as_str).skip_while(|it| it.starts_with("--")).collect();
    match words[..] {
        ["get", "--raw", _] => list(&|_| true),
        ["get", "pods", "--selector", label, _] => {
            let (key, value) = label.split_once('=').context("no label")?;
            list(&|pod| pod["metadata"]["labels"][key] == value);
        }
        ["auth", "can-i", ..] => println!("yes"),
        ["logs", pod, ..] => print!("{}", annotation(named(pod)?, "lab/log")),
        ["exec", "-i", pod, "-c", _, "--", .., "/bin/sh", "-c", line] => {
            let calls = Path::new(&file).with_file_name(format!("{pod}.calls"));
            return exec(named(pod)?, line, &cluster, &calls);
        }
        _ => bail!("unknown command: {words:?}"),
    }
    Ok(0)
}

fn annotation<'a>(pod: &'a Value, key: &str) -> &'a str {
    pod["metadata"]["annotations"][key].as_str().unwrap_or_default()
}

/// Adds the line and its input to the file `calls`.
fn exec(pod: &Value, line: &str, cluster: &Value, calls: &Path) -> Result<i32> {
    let node = pod["spec"]["nodeName"].as_str().context("no node")?;
    let address = cluster["addresses"][node].as_str().context("no such node")?;
    let script = std::io::read_to_string(std::io::stdin())?;
    writeln!(std::fs::File::options().create(true).append(true).open(calls)?, "{line}\n{script}")?;
    let hidden = annotation(pod, "lab/hides");
    let mut dispatcher = Command::new(cluster["dispatcher"].as_str().context("no dispatcher")?);
    dispatcher.env("SSH_CONNECTION", format!("- - {address} -")).env("SSH_ORIGINAL_COMMAND", line);
    dispatcher.stdin(Stdio::piped()).stdout(if hidden.is_empty() {
        Stdio::inherit()
    } else {
        Stdio::piped()
    });
    let mut child = dispatcher.spawn()?;
    child.stdin.take().context("no stdin")?.write_all(script.as_bytes())?;
    let output = child.wait_with_output()?;
    for line in String::from_utf8_lossy(&output.stdout).split_inclusive('\n') {
        if !hidden.split(' ').any(|word| line.contains(word)) {
            print!("{line}");
        }
    }
    let status = output.status.code().unwrap_or(1);
    if status != 0 {
        eprintln!("command terminated with exit code {status}");
    }
    Ok(status)
}
