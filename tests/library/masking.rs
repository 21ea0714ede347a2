//! One line of a paste must not hide another, or pass its blame on.

use diagnose::{Assessment, Signature};
use runbooks::RuleId;

use crate::racks::pasted;

fn text_of(name: &str) -> String {
    let path = format!("{}/fixtures/pastes/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn of(name: &str) -> Assessment {
    pasted(&[text_of(name)])
}

fn causes(name: &str) -> Vec<(RuleId, String)> {
    let faults = of(name).findings.into_iter().filter(diagnose::Finding::is_fault);
    faults.filter(|it| it.explained_by.is_none()).map(|it| (it.rule, it.link.device)).collect()
}

#[test]
fn an_earlier_line_hides_no_fault() {
    for (name, signature) in [
        ("old-xid-then-failed-start", Signature::Host),
        ("old-decoded-xid-then-a-new-one", Signature::Host),
        ("dmesg-then-db-csv", Signature::Host),
        ("ber-then-db-csv", Signature::SignalIntegrity),
        ("warning-before-a-bad-ber", Signature::SignalIntegrity),
    ] {
        assert_eq!(of(name).verdict.signature, signature, "{name}");
    }
    let retyped = text_of("ber-then-db-csv").replace(" - ", " – ");
    assert_eq!(pasted(&[retyped]).verdict.signature, Signature::SignalIntegrity);
    let log = of("secret-ibdiagnet-log").findings;
    assert!(log.iter().any(|it| it.statement.ends_with("link_down_counter 12.")), "{log:?}");
    let summary = of("ibdiagnet-summary-alone").verdict.statement;
    assert!(summary.contains("17 errors"), "{summary}");
}

#[test]
fn a_trays_own_fault_is_no_effect_of_anothers() {
    let own = (RuleId::NvlinkBadSignal, "tray9".to_owned());
    assert!(causes("own-fault-beside-a-switch-tray").contains(&own));
    assert!(causes("lost-gpu-on-a-victim").contains(&(RuleId::GpuLost, "tray2".to_owned())));
}

#[test]
fn nothing_sound_takes_the_blame() {
    assert_eq!(of("gpus-with-no-link").verdict.rule, Some(RuleId::NvlinkDown));
    assert_eq!(of("memory-error-beside-a-link-xid").verdict.location.part.unwrap().nvlink, None);
    assert_eq!(of("imex-one-pair-disagrees").verdict.location.device.unwrap(), "192.0.2.4");
    let cliques = of("two-trays-in-another-clique").findings;
    assert!(cliques.iter().any(|it| it.statement.contains("tray[7-8]")), "{cliques:?}");
}
