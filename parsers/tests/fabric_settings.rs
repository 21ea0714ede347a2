//! Routes, QoS settings and all-port counters, each as its system prints them.

use fabric_doctor_parsers::{Metric, parse};

/// Each reading of a metric that is not `false`, as `port index value`.
fn read(text: &str, metric: Metric) -> Vec<String> {
    let readings = parse(text, None).map_or_else(|error| panic!("{error}"), |it| it.readings);
    let of_metric = readings.iter().filter(|it| it.metric == metric);
    let on = of_metric.filter(|it| it.index.is_none() || it.value.as_flag() != Some(false));
    on.map(|it| {
        let index = it.index.map(|index| format!("{index:?}"));
        let words = [it.port.as_deref().map(str::to_owned), index, Some(it.value.to_string())];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    })
    .collect()
}

#[test]
fn each_system_gives_its_ecmp_groups_once() {
    let tables = [
        (
            "id 4 via fe80::1 dev swp1 scope link proto zebra\nid 5 via fe80::2 dev swp2 scope link\n\
             id 6 via fe80::3 dev swp3 scope link\nid 9 group 5/4,3 proto zebra\nid 10 group 4/5\n",
            "swp1,swp2",
        ),
        (
            "default via 192.0.2.1 dev eth0\n10.1.0.0/24 proto bgp metric 20\n\
             \tnexthop via 10.0.0.1 dev Ethernet0 weight 1\n\tnexthop via 10.0.0.3 dev Ethernet8 weight 1\n\
             \tnexthop via 10.0.0.5 dev Ethernet16 weight 1 dead linkdown\n\
             local 127.0.0.1 dev lo table local proto kernel\n",
            "Ethernet0,Ethernet8",
        ),
        (
            "<route-table><rt-entry><rt-destination>10.1.0.0/24</rt-destination><nh><nh-type>ulst</nh-type></nh>\
             <nh><via>et-0/0/1.0</via></nh><nh><via>et-0/0/2:1.0</via></nh></rt-entry></route-table>",
            "et-0/0/1,et-0/0/2:1",
        ),
        (
            r#"{"vrfs": {"default": {"routes": {"10.1.0.0/24": {"vias": [{"interface": "Ethernet1/1"},
               {"interface": "Ethernet2/1"}]}, "10.2.0.0/24": {"vias": [{"interface": "Ethernet3/1"}]}}}}}"#,
            "Ethernet1/1,Ethernet2/1",
        ),
        (
            "Prefix            | Next-hop   | Interface   | Labels\n10.0.0.0/31   Attached   Ethernet1/9\n\
             *10.1.0.0/24   10.0.0.1   Ethernet1/1\n               10.0.0.3   Ethernet1/2\n",
            "Ethernet1/1,Ethernet1/2",
        ),
    ];
    for (text, groups) in tables {
        assert_eq!(read(text, Metric::RoutingGroups), [groups], "{text}");
    }
}

#[test]
fn junos_profiles_are_given_only_where_every_line_is_understood() {
    let profile = |name: &str, state: &str| {
        format!(
            "<cos-congestion-notification><congestion-notification-name>{name}</congestion-notification-name>\
             <congestion-notification-map-item><pfc-priority>011</pfc-priority>\
             <pfc-enable-state>{state}</pfc-enable-state></congestion-notification-map-item>\
             </cos-congestion-notification>"
        )
    };
    let text = profile("roce", "Enabled") + &profile("plain", "Disabled") + &profile("odd", "1");
    assert_eq!(read(&text, Metric::PfcProfiles), ["roce=3;plain="]);
}

#[test]
fn eos_gives_pfc_priorities_and_says_ecn_is_off_only_for_all_eight_queues() {
    let table = "Port  Enabled  Priorities  Active  Note\nEt1/1  Yes  34  Yes  DCBX disabled\nEt2/1  No     No\n";
    let lossless = ["Et1/1 Priority(3) true", "Et1/1 Priority(4) true"];
    assert_eq!(read(table, Metric::PfcEnabled), lossless);
    let port = |queues: u8| {
        let rows = (0..queues).map(|queue| format!("   {queue}   - / -   SP / SP    D\n"));
        let head = "Ethernet1/1:\n Trust Mode: COS\n Default COS: 0\n Tx Priority ECN/WRED\n";
        head.to_owned() + &rows.collect::<String>()
    };
    assert_eq!(read(&port(8), Metric::QosTrust), ["pcp"]);
    assert_eq!(read(&port(8), Metric::EcnEnabled), ["false"]);
    assert_eq!(read(&port(5), Metric::EcnEnabled), [""; 0]);
}

#[test]
fn cumulus_gives_every_ports_errors_in_one_table() {
    let table = "Interface  MTU   RX_OK  RX_ERR  RX_DRP  RX_OVR  TX_OK  TX_ERR  TX_DRP  TX_OVR  Flg\n\
                 ---------  ----  -----  ------  ------  ------  -----  ------  ------  ------  ----\n\
                 eth0       1500  10     9       0       0       12     0       0       0       BMRU\n\
                 swp1s1     9216  900    7       2       0       800    0       5       0       BMRU\n";
    assert_eq!(read(table, Metric::RxErrors), ["swp1s1 7"]);
    assert_eq!(read(table, Metric::TxDiscards), ["swp1s1 5"]);
}
