//! Servers that refuse, warn, hang or ask for a password, and one that scrapes a real node_exporter.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::time::{Duration, Instant};

use fabric_doctor_lab::prometheus::Daemon;

use crate::prometheus::*;
use crate::support::*;

/// bcrypt of `hunter2`.
const HASH: &str = "$2b$04$abcdefghijklmnopqrstuuV3duMsC0HpUex6N9qapiuOHHWkwRXVm";

#[test]
fn tls_a_password_and_a_prefix_work_and_no_credential_is_kept() {
    let desk = Desk::new();
    let mut openssl = Command::new("openssl");
    openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=lab -addext subjectAltName=IP:127.0.0.1".split(' '));
    assert!(openssl.current_dir(desk.path("")).output().unwrap().status.success());
    let web = desk.write("web.yml", format!("tls_server_config: {{cert_file: ca.pem, key_file: key.pem}}\nbasic_auth_users: {{ana: {HASH}}}\n"));
    let server = serve(
        &history(false, dirty),
        &[
            "--web.config.file",
            &web,
            "--web.route-prefix=/a/b",
            "--web.external-url=https://lab/a/b",
        ],
    );
    let url = format!("https://{}/a/b/", server.address);
    desk.write("right", "hunter2\r\n");
    desk.write("wrong", "letmein");
    let with = |url: &str, password, ca: &[&str]| {
        ask(
            &desk,
            url,
            (2, 30),
            &[ONE_HOST, &["--prometheus-user", "ana", "--prometheus-password-file", password], ca]
                .concat(),
        )
    };
    let ca = ["--prometheus-ca", "ca.pem"];
    for (run, words) in [
        (with(&url, "right", &[]), "--prometheus-ca"),
        (with(&url, "wrong", &ca), "401"),
        (with(&format!("https://{}/x", server.address), "right", &ca), "any path"),
    ] {
        assert!(
            run.status == 4 && run.stderr.contains(words) && !run.stderr.contains("letmein"),
            "{run:?}"
        );
    }
    desk.write("site.toml", format!("[prometheus]\nurl = '{url}'\nuser = 'ana'\npassword_file = 'right'\nca_file = 'ca.pem'\nheaders = ['X-Scope-OrgID: tenant7']\n"));
    let of_the_site = desk.run(
        &[
            ONE_HOST,
            &[
                "--inventory",
                "site.toml",
                "--since",
                &words(2),
                "--until",
                &words(30),
                "--format",
                "json",
            ],
        ]
        .concat(),
    );
    for run in [
        with(&url, "right", &ca),
        of_the_site,
        ask(&desk, &url.replace("//", "//ana:hunter2@"), (2, 30), &[ONE_HOST, &ca].concat()),
    ] {
        assert_finds(&desk, &run, "signal-integrity", "gpu003 mlx5_1");
        assert!(["hunter2", "tenant7", &server.address].iter().all(|it| !run.stdout.contains(it)));
    }
}

#[test]
fn a_query_past_the_sample_limit_is_split_and_a_warning_keeps_the_question_open() {
    let (scrapes, desk) = (history(false, dirty), Desk::new());
    let limited = serve(&scrapes, &["--query.max-samples=1000"]);
    assert_finds(
        &desk,
        &ask(&desk, &limited.url(), (2, 30), ALL_HOSTS),
        "signal-integrity",
        "gpu003 mlx5_1",
    );

    // A store that is down: the port is this test's own, and answers nothing but an error.
    let store = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "remote_read: [{{url: 'http://{}/read', read_recent: true}}]",
        store.local_addr().unwrap()
    );
    std::thread::spawn(move || store.incoming().for_each(drop));
    let warning =
        Daemon::prometheus(|out| scrapes.write(str::to_owned, out), &config, &[]).unwrap();
    let run = ask(&desk, &warning.url(), (2, 30), &["investigate", "--host", "gpu001"]);
    assert!(
        run.status == 3
            && run.stdout.contains("may be incomplete")
            && run.stderr.contains("Prometheus says"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_server_that_hangs_is_left_and_a_token_follows_no_redirect() {
    let (desk, [silent, redirecting]) =
        (Desk::new(), [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    let [silent_url, url] =
        [&silent, &redirecting].map(|it| format!("http://{}", it.local_addr().unwrap()));
    let (to, token) = (silent_url.clone(), desk.write("token", "s3cret\n"));
    let heard = std::thread::spawn(move || {
        let mut client = BufReader::new(redirecting.accept().unwrap().0);
        let request: Vec<String> =
            (&mut client).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        write!(
            client.get_mut(),
            "HTTP/1.1 307 Moved\r\nLocation: {to}/api/v1/x\r\nContent-Length: 0\r\n\r\n"
        )
        .unwrap();
        request.join("\n")
    });
    let run = ask(&desk, &url, (2, 30), &[ONE_HOST, &["--prometheus-token-file", &token]].concat());
    assert!(run.status == 4 && run.stderr.contains(&silent_url), "{run:?}");
    assert!(heard.join().unwrap().contains("Bearer s3cret"));
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_err(), "the redirect was followed");

    let run = ask(&desk, &silent_url, (2, 30), &[ONE_HOST, &["--command-timeout", "1s"]].concat());
    assert!(run.status == 4 && run.stderr.contains("gave no answer in 1"), "{run:?}");
    assert!(desk.records().is_empty());
}

#[test]
fn a_real_node_exporter_is_scraped_and_its_symbol_errors_are_found() {
    let desk = Desk::new();
    let set = |device: &str, file: &str, text: &str| {
        // The exporter must never see a file half written.
        let (draft, name) = (
            desk.write("draft", format!("{text}\n")),
            format!("sys/class/infiniband/{device}/{file}"),
        );
        std::fs::create_dir_all(desk.path(&name).parent().unwrap()).unwrap();
        std::fs::rename(draft, desk.path(&name)).unwrap();
    };
    for device in ["mlx5_0", "mlx5_2"] {
        let files = "fw_ver=28.40.1000,board_id=MT_01,hca_type=MT4129,ports/1/state=4: ACTIVE,ports/1/phys_state=5: LinkUp,\
                     ports/1/rate=400 Gb/sec (4X NDR),ports/1/counters/symbol_error=0,ports/1/counters/link_downed=0,\
                     ports/1/counters/port_xmit_wait=7,ports/1/counters/port_rcv_data=0,ports/1/counters/port_xmit_data=0";
        files
            .split(',')
            .filter_map(|it| it.split_once('='))
            .for_each(|(file, text)| set(device, file, text));
    }
    let exporter = Daemon::node_exporter(&desk.path("sys")).unwrap();
    let config = format!(
        "scrape_configs: [{{job_name: node, scrape_interval: 1s, static_configs: [{{targets: ['{}'], labels: {{node: gpu04}}}}]}}]",
        exporter.address
    );
    let (server, began) = (Daemon::prometheus(|_| Ok(()), &config, &[]).unwrap(), Instant::now());
    let investigate = [
        "investigate",
        "--host",
        "gpu04",
        "--prometheus",
        &server.url(),
        "--since",
        "10m",
        "--format",
        "json",
    ];
    let mut errors = 0;
    let found = loop {
        assert!(began.elapsed() < Duration::from_mins(2), "no fault was found");
        std::thread::sleep(Duration::from_secs(1));
        let run = desk.run(&investigate);
        if run.status == 1 {
            break run;
        }
        assert!([3, 4].contains(&run.status), "{run:?}");
        errors += if run.status == 3 { 5000 } else { 0 };
        set("mlx5_2", "ports/1/counters/symbol_error", &errors.to_string());
    };
    assert_finds(&desk, &found, "signal-integrity", "gpu04 mlx5_2");

    let check = desk.run(&["check", "--prometheus", &server.url(), "--host", "gpu04"]);
    let (recorded, missing) = check.stdout.split_once("not recorded").unwrap();
    assert!(
        check.status == 0
            && recorded.contains("symbol errors")
            && missing.contains("--collector.ethtool"),
        "{check:?}"
    );
}
