//! Hosts, ports and prose: which lines belong to what.

use runbooks::Hypothesis;

use super::*;

#[test]
fn a_loop_gives_its_outputs_to_its_ports_in_order() {
    let text = "ops@n1:~$ for i in rail{0,1}; do ethtool -S $i | grep crc; done\n rx_crc_errors_phy: 0\n rx_crc_errors_phy: 9\n";
    assert_eq!(paste(text).crc(), ["n1 rail0 0->", "n1 rail1 9->"]);
}

#[test]
fn a_loop_that_lost_an_output_names_no_port() {
    let text = "ops@n1:~$ for i in rail0 rail1 rail2; do ethtool -S $i | grep crc | grep -v ': 0'; done\n rx_crc_errors_phy: 9\n";
    assert_eq!(paste(text).crc(), ["n1 unnamed 9->"]);
}

#[test]
fn echoed_names_tell_the_ports_of_a_loop_over_an_unknown_list() {
    for (echo, first, second) in [
        ("echo \"== $i ==\"", "== rail4 ==\n", "== rail7 ==\n"),
        ("echo $i", "rail4\n", "rail5\nrail7\n"),
        ("echo -n \"$i: \"", "rail4: ", "rail5: rail7: "),
        ("printf '%s\\n' $i", "rail4\n", "rail7\n"),
    ] {
        let text = format!(
            "[ops@n1 ~]$ for i in $(ls /sys/class/net); do\n> {echo}\n> sudo ethtool -S $i | grep crc\n> done\n\
             {first} rx_crc_errors_phy: 1\n{second} rx_crc_errors_phy: 2\n"
        );
        assert_eq!(paste(&text).crc(), ["n1 rail4 1->", "n1 rail7 2->"], "{echo}");
    }
}

#[test]
fn several_hosts_are_kept_apart_however_they_were_reached() {
    let (one, two) = (stats(1, 50), stats(2, 40));
    for text in [
        format!("ops@n1:~$ ethtool -S rail0\n{one}ops@n1:~$ ssh n2\nWelcome\n\n * Docs: x\nLast login: today\nops@n2:~$ ethtool -S rail0\n{two}"),
        format!("ops@jump:~$ for h in n1 n2; do ssh $h 'ethtool -S rail0'; done\n{one}{two}"),
        "ops@jump:~$ pdsh -w n[1-2] ethtool -S rail0 | grep crc\nn2:  rx_crc_errors_phy: 2\nn1:  rx_crc_errors_phy: 1\n".to_owned(),
        format!("$ clush -b -w n[1-2] ethtool -S rail0\n---------------\nn1\n---------------\n{one}---------------\nn2\n---------------\n{two}"),
        format!("$ ssh n1\n$ ethtool -S rail0\n{one}$ exit\n$ ssh ops@n2\n$ sudo -i\n# ethtool -S rail0\n{two}"),
        format!("ops@jump:~$ srun --jobid 7 -w n1 ethtool -S rail0\n{one}ops@jump:~$ srun --nodelist=n2 sudo ethtool -S rail0\n{two}"),
        format!("ops@jump:~$ kubectl exec n1 -- ethtool -S rail0\n{one}ops@jump:~$ kubectl -n ml exec -it -c main n2 -- ethtool -S rail0\n{two}"),
        format!("On n01:\n```\n$ ethtool -S rail0\n{one}```\nAnd on n02:\n```\n$ ethtool -S rail0\n{two}```\n"),
    ] {
        let case = paste(&text);
        let counted: Vec<_> = case.crc().iter().map(|row| row.replace("n0", "n")).collect();
        assert_eq!(counted, ["n1 rail0 1->", "n2 rail0 2->"], "{text}");
        assert_eq!(case.lines(LineStatus::Unread), [""; 0], "{text}");
    }
}

#[test]
fn a_command_in_one_fence_explains_the_output_in_the_next() {
    let text = format!("```\nethtool -S rail2\n```\nIt prints:\n```\n{}```\n", stats(4, 9));
    assert_eq!(paste(&text).crc(), ["rail2 4->"]);
}

fn ports_of(case: &Case) -> Vec<String> {
    let names = |link: &diagnose::LinkSummary| {
        let near = &link.near;
        [&near.rdma_device, &near.netdev, &near.pci_address]
            .map(|name| name.clone().unwrap_or_default())
            .join(" ")
    };
    case.assessment.links.iter().map(names).collect()
}

#[test]
fn the_names_of_a_hosts_only_nic_are_one_port_unless_they_disagree() {
    let text = |speed| {
        format!(
            "root@n1:~# mlxlink -d mlx5_2 -c\n{}root@n1:~# ethtool rail2 | grep Speed\n\tSpeed: {speed}Mb/s\n\
             root@n1:~# lspci -vv -s 9a:00.0 | grep -E 'Mell|LnkSta:'\n9a:00.0 Ethernet controller: Mellanox Technologies X\n\
             \t\tLnkSta:\tSpeed 16GT/s, Width x8\n",
            mlxlink(0, 9.0)
        )
    };
    let joined = paste(&text(400_000));
    assert_eq!(ports_of(&joined), ["mlx5_2 rail2 0000:9a:00.0"]);
    assert_eq!(
        (joined.signature(), joined.remarks()),
        ("host".to_owned(), vec![RemarkKind::NamesJoined])
    );
    assert_eq!(paste(&text(25_000)).remarks(), []);
}

#[test]
fn among_several_nics_an_mst_device_is_found_through_mst_status() {
    let text = format!(
        "root@n1:~# mst status -v\nMST modules:\nConnectX7(rev:0) /dev/mst/mt4129_pciconf0 1a:00.0 mlx5_0 net-rail0 0\n\
         ConnectX7(rev:0) /dev/mst/mt4129_pciconf1 2a:00.0 mlx5_1 net-rail1 0\n\
         root@n1:~# mlxlink -d /dev/mst/mt4129_pciconf1 -c\n{}root@n1:~# mlxlink -d 2a:00.0 -c\n{}",
        mlxlink(5, 9.0),
        mlxlink(905, 10.0)
    );
    assert_eq!(
        paste(&text).counted(Metric::PhyEffectiveErrors),
        ["n1 mlx5_1 5->905 60 CounterAge"]
    );
}

#[test]
fn bare_values_belong_to_the_files_that_were_printed() {
    let text = "ops@n1:~$ cd /sys/class/infiniband/mlx5_1/ports/1/hw_counters\n\
        $ cat packet_seq_err out_of_sequence\n3\n70\n$ grep . out_of_sequence packet_seq_err\nout_of_sequence:95\npacket_seq_err:3\n"
        .replace("\n$", "\nops@n1:hw_counters$");
    assert_eq!(paste(&text).counted(Metric::RdmaOutOfSequence), ["n1 mlx5_1 70->95"]);
}

#[test]
fn unread_text_is_never_healthy_but_prose_is_no_obstacle() {
    let decide = |ending: &str| {
        let text = format!(
            "Hi, the node is drained.\n\nroot@n1:~# mlxlink -d mlx5_0 -c\n{}root@n1:~# hostname -I\n10.0.0.1 10.1.0.1\n\
             root@n1:~# mlxlink -d mlx5_0 -c\n{}{ending}",
            mlxlink(0, 9.0),
            mlxlink(0, 19.0)
        );
        let question = Question { only: vec![Hypothesis::SignalIntegrity], ..Question::default() };
        // The far receiver is not read, so traffic has to clear it.
        let sent = |words: u64| {
            let port = "/sys/class/infiniband/mlx5_0/ports/1";
            format!("{port}/counters/port_xmit_data:{words}\n{port}/hw_counters/packet_seq_err:0\n")
        };
        let traffic = [7, 9_000_000_000].map(|n| format!("root@n1:~# grep -r . /sys\n{}", sent(n)));
        let traffic = traffic.concat();
        let files = [("n1/ticket.txt", text.as_bytes()), ("n1/sent.txt", traffic.as_bytes())];
        try_files(&files, question).unwrap()
    };
    let clean = decide("Can we put it back?\n\nThanks,\nAna\n");
    assert_eq!(clean.signature(), "no-fault-found");
    assert_eq!(clean.lines(LineStatus::Prose), ["1", "33-36"]);
    for (ending, lines) in [
        ("root@n1:~# vendorctl port 7\nThe port is fine.\n", "34"),
        ("port   crc   state\np7     991   flapping\n", "33-34"),
        ("Mar  4 10:00:01 agg1 %LINK-3-UPDOWN: port 7 changed state to down\n", "33"),
        ("<agg1>display interface\nNIC statistics:\n rx_crc_errors_phy: 0\n", "34-35"),
    ] {
        let case = decide(ending);
        assert_eq!(
            (case.signature(), case.lines(LineStatus::Unread)),
            ("inconclusive".to_owned(), vec![lines.to_owned()]),
            "{ending}"
        );
    }
}

#[test]
fn a_paste_with_nothing_readable_is_refused_with_its_lines() {
    let text = b"<agg1>display logbuffer\n%Mar  4 10:00:01 2026 agg1 IFNET/3/PHY_UPDOWN: down\n";
    let error = try_files(&[("ticket.txt", text)], Question::default()).err().unwrap().to_string();
    assert!(error.contains("understood") && error.contains("ticket.txt:2"), "{error}");
}

#[test]
fn folders_name_their_hosts_and_ports_and_a_stray_archive_stays_unread() {
    let [first, second, third] = [stats(1, 10), stats(2, 10), stats(7, 20)];
    let case = files(
        &[
            ("a/n01/rail0.txt", &first),
            ("a/n02-rail0.txt", &second),
            ("b/n01/rail0.txt", &third),
            ("b/dump.bin", "\0\0\0\0\0\0\0\0\0\0\0\x01"),
        ],
        Some(30.0),
    );
    assert_eq!(case.crc(), ["n01 rail0 1->7 30 Stated", "n02 rail0 2->"]);
    assert_eq!(case.lines(LineStatus::Unread), ["1"]);
}

#[test]
fn the_host_that_is_given_stands_for_a_pod() {
    let counted = |text: String| {
        let question = Question { host: Some("gpu017".to_owned()), ..Question::default() };
        try_files(&[("ticket.txt", text.as_bytes())], question).unwrap().crc()
    };
    let output = stats(1, 50);
    for typed in [
        "ops@jump:~$ kubectl exec tools-x7k -- ethtool -S rail0",
        "ops@jump:~$ kubectl --token t0 exec -n ml --context c1 -it pod/tools-x7k -- ethtool -S rail0",
        "ops@jump:~$ kubectl exec $POD -- ethtool -S rail0",
        "ops@jump:~$ kubectl exec -it tools-x7k -- bash\nroot@tools-x7k:/# ethtool -S rail0",
    ] {
        assert_eq!(counted(format!("{typed}\n{output}")), ["gpu017 rail0 1->"], "{typed}");
    }
    let each = |pod| format!("$ kubectl exec {pod} -- ethtool -S rail0\n{output}");
    assert_eq!(counted(each("a1") + &each("b2")), ["a1 rail0 1->", "b2 rail0 1->"]);
}

#[test]
fn sonics_name_map_names_the_counters_that_follow() {
    let ask = "admin@leaf1:~$ sonic-db-cli COUNTERS_DB";
    let named = |port, id| format!("{ask} HGET COUNTERS_PORT_NAME_MAP {port}\noid:0x10{id}\n");
    let read = |id, errors| {
        format!(
            "{ask} HGETALL COUNTERS:oid:0x10{id}\n{{'SAI_PORT_STAT_DOT3_STATS_FCS_ERRORS': '{errors}'}}\n"
        )
    };
    let first = named("Ethernet0", 2) + &named("Ethernet8", 3) + &read(3, 70) + &read(2, 5);
    let case = files(&[("a", &first), ("b", &(read(2, 6) + &read(3, 90)))], None);
    assert_eq!(case.crc(), ["leaf1 Ethernet0 5->6", "leaf1 Ethernet8 70->90"]);
}

#[test]
fn perfquery_is_about_the_adapter_that_it_names_or_whose_lid_it_shows() {
    let ibstat = "$ ibstat\nCA 'mlx5_1'\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: Active\n\t\tBase lid: 12\n\t\tLink layer: InfiniBand\n";
    for (start, command, lid, port) in [
        ("", "perfquery -x -C mlx5_1 -P 1", 12, "mlx5_1"),
        (ibstat, "perfquery -x", 12, "mlx5_1"),
        (ibstat, "perfquery -x -C mlx5_1 -P 1 40 1", 40, "Lid 40 port 1"),
    ] {
        let case = paste(&format!(
            "{start}$ {command}\n# Port extended counters: Lid {lid} port 1\nSymbolErrorCounter:....3\n"
        ));
        assert_eq!(case.counted(Metric::PhySymbolErrors), [format!("{port} 3->")]);
    }
}

#[test]
fn an_indented_word_in_a_tools_output_is_not_called_prose() {
    let xml = "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n\t<attached_gpus>1</attached_gpus>\n\t<gpu id=\"0000:2a:00.0\">\n\
        \t\t<mig_devices>\n\t\t\tNone\n\t\t</mig_devices>\n\t\t<temperature>\n\t\t\t<gpu_temp>40 C</gpu_temp>\n\t\t</temperature>\n\
        \t</gpu>\n</nvidia_smi_log>\n";
    assert_eq!(paste(xml).lines(LineStatus::Prose), [""; 0]);
}
