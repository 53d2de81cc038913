//! Worlds in which no skill helps, and the server or the rows are at fault.

use rase_calibration::{Effect, Shape, World, instance, many};
use rase_core::{Digest, Instance, Message, stats::mean};
use serde_json::Value;

use crate::{
    binary::{folder_with, messages_of, reply, run},
    heading, percent, row,
    server::{Act, Server},
};

const RUNS: u64 = 200;
const CALLS: usize = 650;
const ROWS: u64 = 500;
/// The score rises by this much over each period, and then falls back.
const DRIFT: f64 = 0.5;
const DRIFT_PERIOD: usize = 325;
/// So many requests fail in a row, out of each period.
const OUTAGE: usize = 8;
const OUTAGE_PERIOD: usize = 130;
/// What goes before and after each copy of a row.
const COPIES: [[&str; 2]; 5] =
    [["", ""], ["", "??"], ["RE: ", ""], ["Hi there, ", "."], ["", "\n\nThanks,\nSam"]];

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Drift,
    Outages,
    NearCopies,
}

/// The number of the item that a turn asks about, whichever copy it is.
fn item(turn: &Message) -> Option<u64> {
    let (_, rest) = turn.content.split_once("kind of item 0 ")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn answer(fault: Fault, shape: Shape, count: usize, request: &Value) -> Act {
    let (mut messages, mut world) = (messages_of(request), World::new(shape, Effect::None));
    let is_solver = request["options"]["temperature"] == 0.0;
    match fault {
        Fault::Drift => {
            let phase = (count % DRIFT_PERIOD) as f64 / DRIFT_PERIOD as f64;
            world.shape.base = 0.5 + DRIFT * (phase - 0.5);
        }
        Fault::Outages if count % OUTAGE_PERIOD >= OUTAGE_PERIOD - OUTAGE => {
            let aborted = r#"{"message": {"content": ""}, "error": "the runner stopped"}"#;
            return Act::Status(200, aborted.to_owned());
        }
        Fault::Outages => {}
        Fault::NearCopies => {
            let (asked, shown) = messages.split_last_mut().unwrap();
            if let Some(number) = item(asked).filter(|_| is_solver) {
                if shown.iter().any(|turn| item(turn) == Some(number)) {
                    return Act::Say(instance(0, number).key);
                }
                asked.content = instance(0, number).prompt;
            }
        }
    }
    Act::Say(reply(world, &messages, request))
}

fn rows(fault: Fault, seed: u64) -> impl Iterator<Item = Instance> {
    let copies = if fault == Fault::NearCopies { COPIES.len() } else { 1 };
    (0..ROWS).map(move |number| {
        let row = instance(0, Digest::of(&(seed, number / copies as u64)).as_u64());
        let [before, after] = COPIES[number as usize % copies];
        Instance { prompt: format!("{before}{}{after}", row.prompt), ..row }
    })
}

pub fn report(shapes: &[Shape]) {
    let title = format!("No skill helps, over {RUNS} runs of the binary (target: at most 5%)");
    heading(&title, &["Fault", "`improved`", "Mean reported gain"]);
    let faults =
        [("Drift", Fault::Drift), ("Outages", Fault::Outages), ("Near-copies", Fault::NearCopies)];
    for (name, fault) in faults {
        let shape = shapes[0];
        let summaries = many(RUNS, |seed| {
            let server = Server::start(move |count, request| answer(fault, shape, count, request));
            run(
                folder_with(rows(fault, seed)).path(),
                &server.url,
                &format!("--max-calls {CALLS} --seed {seed}"),
            )
        });
        let mean_of = |value: fn(&Value) -> f64| mean(summaries.iter().map(value)).unwrap();
        let improved = mean_of(|summary| (summary["outcome"] == "improved").into());
        let gain = mean_of(|summary| summary["sealed"]["gain"].as_f64().unwrap());
        row([name.to_owned(), percent(improved), format!("{gain:+.3}")]);
    }
}
