//! The bare sshd fixture, through the real ssh client.

use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use fabric_doctor_lab::sshd::{ALIAS, Sshd};

#[test]
fn serves_each_address_and_ends_on_drop() -> anyhow::Result<()> {
    let second = Ipv4Addr::new(127, 0, 1, 2);
    let sshd = Sshd::builder()?
        .addresses([Ipv4Addr::LOCALHOST, second])
        .server_config("Match LocalAddress 127.0.1.2\n  ForceCommand echo second")
        .force_command("echo \"asked $SSH_ORIGINAL_COMMAND\"")
        .start()?;
    for (host, expected) in [(ALIAS, "asked this\n"), ("127.0.1.2", "second\n")] {
        let output =
            Command::new("ssh").arg("-F").arg(sshd.ssh_config()).args([host, "this"]).output()?;
        assert_eq!(String::from_utf8(output.stdout)?, expected, "{}", sshd.log()?);
    }
    let (dir, port) = (sshd.dir().to_owned(), sshd.port());
    drop(sshd);
    assert!(!dir.exists());
    assert!(TcpStream::connect((second, port)).is_err());
    Ok(())
}
