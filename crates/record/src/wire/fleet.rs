//! A sweep's survey, and what follows from a whole fabric.

use super::prelude::*;

wire! {
    /// One thing to look at: a finding, and the links that share it.
    struct Suspect = diagnose::FleetSuspect {
        rule: String,
        hypothesis: Hypothesis,
        severity: Severity,
        /// Of the first link.
        statement: String,
        links: Vec<Place>,
        /// What the links have in common, beyond chance.
        shared: Option<Shared>,
        /// The links that show only its effects.
        victims: Vec<Place>,
        /// The links that an incast holds back from beyond its switch, where no counter tells which.
        senders_or_victims: Vec<Place> = default,
        /// The links that it holds back, and whose traffic is known to fill it.
        senders: Vec<Place>,
        /// It keeps its hypothesis from being ruled out.
        leaves_open: bool,
    }

    struct Shared = diagnose::Shared {
        kind: SharedKind,
        name: String,
        /// How many swept links have it, with the finding or without.
        of: usize,
    }

    enum SharedKind = diagnose::SharedKind {
        Host, Switch, Rail, Plane, PartNumber, Firmware,
    }

    struct FleetSummary = diagnose::FleetSummary {
        /// All that were asked for, read or not.
        hosts: usize,
        links: usize,
        /// The switches whose all-port counters were read in the shared window.
        switches: usize,
        /// The hosts that gave no window of readings. The gaps say why.
        unread: Vec<String>,
        /// Worst first.
        suspects: Vec<Suspect>,
    }

    struct Plane = diagnose::Plane {
        name: String,
        /// What the hosts call their ports on it.
        ports: Vec<String>,
        links: usize,
        down: usize,
        /// Links with a signal fault. Only a sweep counts them.
        with_errors: Option<usize>,
        /// The speeds of the links that are up, less the time that they were paused.
        capacity_gbps: f64,
        /// With every link as fast as the best plane's.
        full_capacity_gbps: f64,
        carried_gbps: Option<f64>,
        state: PlaneState,
        /// The hosts' links that are in it by the inventory's word, and not by their ports' name.
        members: Vec<Place> = default,
    }

    enum PlaneState = diagnose::PlaneState { Healthy, Slow, Failed }

    /// An overloaded or stalled port, and all that it holds back.
    struct CongestionTree = diagnose::CongestionTree {
        /// The rule that found the root.
        rule: String,
        /// The root's link, by its near end.
        link: Place,
        /// The egress at the root.
        root: Place,
        toward: Place,
        load: Option<f64>,
        /// Nearest first.
        branches: Vec<Branch>,
    }

    /// A transmitter that the root holds back.
    struct Branch = diagnose::Branch {
        port: Place,
        toward: Place,
        /// The egress that its traffic waits for.
        waits_for: Place,
        paused: f64,
        role: BranchRole,
    }

    enum BranchRole = diagnose::BranchRole {
        /// A host beyond an incast's switch. Pauses and marks reach senders and bystanders alike.
        SenderOrVictim,
        /// A host whose traffic goes through the root.
        Sender,
        /// A host that is held back, and that nothing shows to be a sender.
        Victim,
        /// A switch that passes the pauses on.
        Transit,
    }

    #[derive(Default)]
    #[serde(default)]
    struct Survey = evidence::Survey {
        /// The hosts in the order asked for, then the switches.
        devices: Vec<SurveyedDevice>,
        /// The hosts whose raw output is among the round's captures, and which are judged from it.
        kept: Vec<KeptHost>,
        /// The links that were read in full, in a second window.
        suspects: Vec<Place>,
        /// The suspects' paths were followed through the spines.
        followed: bool,
    }

    struct KeptHost = evidence::KeptHost {
        host: String,
        /// The sound hosts that it is compared with.
        controls: Vec<String>,
    }

    /// A host as one compute tray of an NVLink rack, as nvidia-smi tells.
    struct Tray = evidence::Tray {
        host: String,
        /// GPUs reach each other over NVLink only where both this and the clique are the same.
        cluster_uuid: Option<String>,
        clique: Option<u64>,
        /// Its serial number.
        chassis: Option<String>,
        tray_index: Option<u64>,
        slot: Option<u64>,
        /// The numbers of the NVLinks that are down or lose data, on any of its GPUs.
        failing_links: Vec<u16> = default,
    }

    struct SurveyedDevice = evidence::SurveyedDevice {
        name: String,
        role: Role,
        /// Why it gave no readings.
        unread: Option<String> = default,
        ports: Vec<SurveyedPort>,
        left_out: Vec<PortLeftOut> = default,
        /// How many GPUs answered.
        gpus: Option<usize> = default,
        tray: Option<Tray> = default,
        /// Its faults and warnings, from its own readings alone.
        signs: Vec<Sign>,
        /// In a qualification, what its readings could not show to be sound.
        unproven: Vec<Open> = default,
        gaps: Vec<Gap>,
    }

    #[derive(Default)]
    #[serde(default)]
    struct SurveyedPort = evidence::SurveyedPort {
        port: String,
        netdev: Option<String>,
        pci_address: Option<String> = default,
        far: Option<Place>,
        /// As the inventory gives it.
        plane: Option<String>,
        layer: Option<String>,
        model: Option<String>,
        firmware: Option<String>,
        up: Option<bool>,
        speed_gbps: Option<f64>,
        fec: Option<Fec>,
        mtu: Option<u32>,
        part_number: Option<String>,
        serial: Option<String>,
        raw_ber: Option<f64>,
        /// The bound on its own receiver's BER after FEC, where that is within the limit.
        ber_bound: Option<f64> = default,
        rx_load: Option<f64>,
        tx_load: Option<f64>,
        paused: Option<f64>,
        throttled: Option<f64>,
        marked: Option<f64> = default,
        bursts: Option<Bursts> = default,
        data_priority: Option<u16>,
        /// What the weakest lane receives.
        #[serde(rename = "least_light_dbm")]
        least_light: Option<f64> = default,
        /// That of its module.
        temperature_c: Option<f64> = default,
        flaps: Option<FlapCount> = default,
        ruled_out: Vec<Hypothesis>,
        /// Why signal integrity or congestion is undecided.
        open: Vec<Open>,
        /// The figure that each rule measured, by its metric.
        readings: BTreeMap<String, f64>,
    }

    struct Open = evidence::Open {
        hypothesis: Hypothesis,
        why: String,
        next: Option<String>,
    }

    struct PortLeftOut = evidence::PortLeftOut {
        port: String,
        reason: Irrelevance,
        pci_address: Option<String> = default,
    }

    /// Why a port is no link of the fabric.
    enum Irrelevance = evidence::Irrelevance {
        Unused, Management, NoRdma, OutsideTheContainer, VirtualFunction, SubnetManagement,
    }

    /// A finding in brief.
    struct Sign = evidence::BriefFinding {
        rule: String,
        hypothesis: Hypothesis,
        severity: Severity,
        /// The link, by its near end.
        link: Place,
        statement: String,
        /// It keeps its hypothesis from being ruled out.
        leaves_open: bool,
    }
}
