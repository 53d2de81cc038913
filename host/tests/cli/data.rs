//! `--data`.

use std::collections::HashSet;

use rase_record::{Event, Stage};

use crate::support::{Desktop, Finished, sums};

fn run_on(rows: impl AsRef<[u8]>, flags: &str) -> (Desktop, Finished) {
    let desktop = Desktop::new();
    let run =
        desktop.write("rows.jsonl", rows).run(&format!("--dry-run --data rows.jsonl {flags}"));
    (desktop, run)
}

pub fn markers(events: Vec<Event>, wanted: Stage) -> HashSet<String> {
    let marker = |event| match event {
        Event::Trial { stage, trial, .. } if stage == wanted => {
            trial.prompt.split(' ').next().map(str::to_owned)
        }
        _ => None,
    };
    events.into_iter().filter_map(marker).collect()
}

#[test]
fn a_small_set_gives_the_gates_rows_to_the_seal() {
    let (_desktop, run) = run_on(sums(200), "--generations 2");
    assert!(
        run.stderr.contains("80 training, 0 held out, 120 sealed")
            && run.stderr.contains("too few rows for a gate")
    );
    assert_eq!(run.summary()["sealed"]["n"], 120);
    assert!(run.stderr.contains("Scorer:   number"));
}

#[test]
fn the_fewest_rows_still_run() {
    assert_eq!(run_on(sums(10), "").1.summary()["sealed"]["n"], 6);
}

#[test]
fn repeated_inputs_are_counted_and_never_straddle_splits() {
    let (_desktop, run) = run_on(sums(50).repeat(3), "--generations 2");
    assert!(run.stderr.contains("100 of the rows repeat"));
    assert!(
        markers(run.events(), Stage::Race).is_disjoint(&markers(run.sealed_events(), Stage::Seal))
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_run() {
    let result = |rows: Vec<u8>, flags: &str| {
        let summary = run_on(rows, &format!("--generations 1 {flags}")).1.summary();
        (summary["judge"].clone(), summary["sealed"].clone())
    };
    let clean = sums(40);
    let expected = result(clean.clone().into(), "");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(result(utf16, ""), expected);
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")),
        clean.replace("question", " Question").trim_end().to_owned(),
        clean.replace("\"answer\": ", "\"answer\": \"").replace('}', " \"}"),
    ] {
        assert_eq!(result(text.into(), ""), expected);
    }
    let renamed = clean.replace("question", "q").replace("answer", "a");
    assert_eq!(result(renamed.into(), "--input-field q --target-field a"), expected);
}

#[test]
fn targets_that_are_words_get_the_exact_scorer() {
    let row = |n: usize| {
        format!("{{\"text\": \"Ticket {n}\", \"label\": \"{}\"}}\n", ["billing", "tier 2"][n % 2])
    };
    let (_desktop, run) = run_on((0..40).map(row).collect::<String>(), "--generations 1");
    assert!(run.stderr.contains("Scorer:   exact"));
    assert!(run.summary()["sealed"]["baseline"].as_f64().unwrap() > 0.0);
}
