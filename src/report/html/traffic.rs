//! The hosts by rail, with what each NIC sent and received in the test.

use basics::distinct;
use diagnose::traffic::{Results, Side, Standing};
use record::{Record, Round};
use serde_json::{Value, json};

use crate::report::nodes::tested;

/// A table for the diagnosis, and one for each retest.
pub(super) fn of(record: &Record) -> Vec<Value> {
    let titled = |position: usize| {
        let title = record
            .change_in(position)
            .map_or_else(|| "Test traffic".to_owned(), |it| format!("Test traffic after “{it}”"));
        table(&title, record.rounds.get(position)?)
    };
    record.thread().into_iter().filter_map(titled).collect()
}

fn table(title: &str, round: &Round) -> Option<Value> {
    let test = round.evidence.traffic.as_deref()?;
    let results = Results::of(test, &round.evidence.limits);
    let rails = distinct(test.nics.iter().map(|nic| &nic.rail));
    let side = |nic, side| {
        let tone = match results.standing(nic, side) {
            Standing::Good => "good",
            Standing::Blamed => "bad",
            _ if results.culprit(nic).is_some() => "bad",
            _ => "unsure",
        };
        let flow = results.best(nic, side).or_else(|| results.loopback(nic));
        json!({ "rate": flow.and_then(|it| it.rate).map_or_else(|| "none".to_owned(), |it| it.to_string()), "tone": tone })
    };
    let nics: Vec<_> = test.nics.iter().enumerate().collect();
    let rows = nics.chunk_by(|a, b| a.1.link.device == b.1.link.device).map(|own| {
        let cell = |rail| own.iter().find(|(_, nic)| nic.rail == rail).map(|(nic, _)| Side::BOTH.map(|it| side(*nic, it)));
        json!({ "host": own[0].1.link.device, "cells": rails.iter().map(|it| cell(it.as_str())).collect::<Vec<_>>() })
    });
    Some(
        json!({ "title": title, "summary": tested(test)?, "rails": rails, "rows": rows.collect::<Vec<_>>() }),
    )
}
