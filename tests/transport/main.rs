//! The transports, run against a real sshd on loopback.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use fabric_doctor::transport::{Address, Choice, Connector, Job, Options};

#[test]
fn a_local_batch_keeps_streams_and_status_apart() {
    let connector = Connector::new(Options {
        choice: Choice::Auto,
        ssh_config: None,
        connect_timeout: Duration::from_secs(5),
        password: Box::new(|_| None),
    });
    let mut session = connector.connect(&Address { local: true, ..Address::default() }).unwrap();
    let line = "sh -c 'echo out; echo err >&2; exit 3'".to_owned();
    let job = Job { line, deadline: Duration::from_secs(20), lane: String::new() };
    let output = session.run_batch(&[job], &AtomicBool::new(false)).remove(0).unwrap();
    assert_eq!((&*output.stdout, &*output.stderr), ("out\n", "err\n"));
    assert_eq!(output.exit_status, Some(3));
    assert!(output.device_clock.is_some());
}
