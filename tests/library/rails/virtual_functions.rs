//! A job that runs on a virtual function.

use fabric_doctor_lab::scenario::Login;

use super::*;

/// The job runs on a virtual function of the second rail.
pub(super) fn on_a_vf(hosts: usize, lost_per_s: f64, change: Change) -> Scenario {
    fleet(hosts, |host| {
        host.nics[1].job_on_vf = Some(VfPlace::Here);
        host.nics[1].to_switch.lost_further_on_per_s = lost_per_s;
        change(host);
    })
}

fn sees_loss_on(assessment: &Assessment) -> Vec<&str> {
    let losses = assessment.findings.iter().filter(|finding| finding.rule.name() == "retransmits");
    losses.map(|finding| finding.link.port.as_str()).collect()
}

#[test]
fn a_job_on_a_virtual_function_is_judged_by_that_functions_counters() {
    let places: [(&str, Change, &str); 5] = [
        ("on the host", |_| {}, "mlx5_1"),
        ("in switchdev mode", |host| host.nics[1].switchdev = true, "mlx5_1/1"),
        (
            "seen only through its representor",
            |host| {
                (host.nics[1].switchdev, host.nics[1].job_on_vf) = (true, Some(VfPlace::Elsewhere))
            },
            "mlx5_1/1",
        ),
        ("in a pod", |host| host.login = Login::Pod, "mlx5_1"),
        ("in a guest", |host| host.login = Login::Guest, "mlx5_7"),
    ];
    for (place, change, link) in places {
        let lossy = alone(&on_a_vf(1, 5e4, change));
        assert_eq!(sees_loss_on(&lossy), [link], "{place}");
        assert_ne!(lossy.verdict.signature, Signature::NoFaultFound, "{place}");
        let timeouts = lossy
            .counters
            .iter()
            .find(|row| row.place.port == link && row.counter.metric.name() == "rdma.ack_timeouts");
        let rate = timeouts.unwrap().counter.rate.unwrap().0;
        // The job communicates for three quarters of the time.
        assert!((3.7e4..3.8e4).contains(&rate), "{place}: counted {rate} a second");

        let sound = alone(&on_a_vf(1, 0.0, change));
        let loads: Vec<f64> = sound.links.iter().map(|link| link.load.unwrap().0).collect();
        assert!(loads.iter().all(|load| (0.45..0.95).contains(load)), "{place}: {loads:?}");
        assert!(
            sound.findings.iter().all(|it| it.severity == Severity::Note),
            "{place}: {:?}",
            sound.findings
        );
    }
    assert_raises_nothing(&alone(&on_a_vf(1, 0.0, |_| {})), "a sound job");
}

#[test]
fn a_virtual_functions_loss_shows_in_a_sweep_and_under_its_own_name() {
    let scenario = on_a_vf(3, 5e4, |_| {});
    let named = with_device(&scenario, "mlx5_7");
    assert_eq!(named.subject_ends().len(), 1);
    for assessment in [swept(&scenario), from_node_captures(&scenario, None).1, named] {
        assert_eq!(sees_loss_on(&assessment), ["mlx5_1"]);
        assert_eq!(assessment.verdict.signature, Signature::Inconclusive);
    }
}

#[test]
fn in_switchdev_mode_a_job_on_the_physical_function_is_read_from_its_device() {
    let scenario =
        on_a_vf(1, 5e4, |host| (host.nics[1].switchdev, host.nics[1].job_on_vf) = (true, None));
    let assessment = alone(&scenario);
    assert_eq!(sees_loss_on(&assessment), ["mlx5_1/1"]);
    assert!(assessment.links.iter().all(|link| link.near.optic.is_some()), "mlxlink went astray");
}

#[test]
fn a_guests_port_counters_that_stay_at_zero_clear_nothing() {
    let assessment = alone(&on_a_vf(1, 0.0, |host| host.login = Login::Guest));
    assert!(assessment.counters.iter().all(|row| row.counter.metric.name() != "rx.crc_errors"));
    assert!(
        !format!("{:?}", assessment.hypotheses).contains("idle"),
        "{:?}",
        assessment.hypotheses
    );
}
