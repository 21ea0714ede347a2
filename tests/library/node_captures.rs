//! A merge takes a node's own survey only where parsing its output would give the same.

use std::time::Duration;

use evidence::{Evidence, Question, SurveyedDevice, Via};
use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::LabFleet;
use record::wire::{NODE_READER, write_node};
use runbooks::Runbooks;
use sources::sweep::{NodeCapture, NodeReader, merge};

const PARSING: NodeReader = NodeReader { own_surveys: |_| None, ..NODE_READER };
const LIMIT: &str = "[[limit]]\nname = \"raw-ber\"\nvalue = 1e-30\nsource = \"a test\"\n";

fn capture(scenario: &str) -> String {
    let scenario = Scenario::named(scenario).unwrap();
    let (host, mut lab) = (&scenario.hosts[0].name, LabFleet::new(&scenario).unwrap());
    let node = NodeCapture::take(host, (Duration::from_mins(1), false), None, &mut lab).unwrap();
    String::from_utf8(write_node(&node).unwrap()).unwrap()
}

fn merged(text: &str, reader: NodeReader, runbooks: &Runbooks) -> Vec<SurveyedDevice> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let question = Question { via: Some(Via::Files), ..Question::default() };
    let blank = Evidence { question, limits: runbooks.limits.clone(), ..Evidence::default() };
    let files = [(file.path().to_owned(), "capture".to_owned())];
    let ledger = merge(&files, blank, (None, &str::to_owned), (reader, runbooks), &|_| {}).unwrap();
    let evidence::Coverage::Brief(survey) = ledger.into_evidence().coverage else {
        panic!("a merge has a survey")
    };
    survey.devices
}

#[test]
fn a_nodes_own_survey_is_what_its_output_gives() {
    for scenario in ["healthy", "dirty-lane"] {
        let (text, runbooks) = (capture(scenario), Runbooks::built_in());
        assert!((NODE_READER.own_surveys)(&text).is_some());
        assert_eq!(merged(&text, NODE_READER, runbooks), merged(&text, PARSING, runbooks));
    }
}

#[test]
fn an_edited_capture_is_parsed() {
    let text = capture("dirty-lane");
    let edited = text.replace(r#""severity":"fault""#, r#""severity":"note""#);
    assert_ne!(edited, text);
    let runbooks = Runbooks::built_in();
    assert_eq!(merged(&edited, NODE_READER, runbooks), merged(&text, PARSING, runbooks));
}

#[test]
fn a_sites_limits_apply_to_captures() {
    let (text, mut site) = (capture("healthy"), Runbooks::built_in().clone());
    site.overlay("site.toml", LIMIT).unwrap();
    let devices = merged(&text, NODE_READER, &site);
    assert_eq!(devices, merged(&text, PARSING, &site));
    assert_ne!(devices, merged(&text, NODE_READER, Runbooks::built_in()));
}
