//! The commands that must never be ended by a signal.
//!
//! mlxlink and mstlink take a semaphore in the adapter for each register that they read, and free
//! it by a write. One that is killed in between locks every firmware tool out of that adapter.

const TOOLS: [&str; 2] = ["mlxlink", "mstlink"];

/// The adapter whose semaphore a command line takes: a PCI address less its function.
pub fn adapter_held_by(line: &str) -> Option<&str> {
    let is_a_tool = |word: &str| word.rsplit('/').next().is_some_and(|name| TOOLS.contains(&name));
    let mut words = line.split(' ').skip_while(|word| matches!(*word, "sudo" | "-n"));
    words.next().filter(|word| is_a_tool(word))?;
    let device = words.skip_while(|word| *word != "-d").nth(1).unwrap_or_default();
    Some(device.rsplit_once('.').map_or(device, |(adapter, _)| adapter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ports_of_an_adapter_share_its_semaphore() {
        for line in ["mlxlink -d 0000:5e:00.0 -m", "sudo -n /opt/mft/mstlink -d 0000:5e:00.1"] {
            assert_eq!(adapter_held_by(line), Some("0000:5e:00"), "{line}");
        }
        assert_eq!(adapter_held_by("sh -c 'command -v mlxlink'"), None);
    }
}
