//! What a run says besides its one number.

use rase_core::Digest;
use rase_record::{Event, Stage};
use serde_json::{Value, json};

use crate::support::{
    Desktop, Finished, component, dry_run, dry_run_with_python,
    server::{Act, Server, addend, turns},
    sums,
};

/// A run on sums. `answer` gets a sum's addend, or none for another task, and whether the skill has
/// the one rule that the improver ever writes.
fn run_with(
    flags: &str,
    answer: impl Fn(Option<u64>, bool) -> Act + Send + Sync + 'static,
) -> (Desktop, Finished) {
    let server = Server::start(move |_, request| match turns(request)[0] {
        system if system.starts_with("You improve") => Act::Say("Add them.".into()),
        system => answer(addend(request), system.contains("Add them.")),
    });
    let desktop = Desktop::new();
    desktop.write("rows", sums(600)).write("flat.wasm", component::task("flat", "(f64.const 1)"));
    let usual = "--data rows --plugins flat.wasm --generations 1 --no-examples";
    let run = desktop.run(&format!("{usual} {flags} --endpoint {}", server.url));
    (desktop, run)
}

fn sum(n: u64, is_right: bool) -> Act {
    Act::Say(if is_right { n + 7 } else { 1 }.to_string())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_gain_is_split_into_form_and_substance_with_its_token_cost() {
    let (_desktop, run) = run_with("", |n, has_rule| match n.unwrap_or(0) {
        n if has_rule => sum(n, true),
        n if n % 4 == 0 => Act::Say("Hard to say.".into()),
        n => sum(n, n % 4 == 1),
    });
    let summary = run.summary();
    let split = &summary["breakdown"];
    let [form, better] = ["from_form", "from_better_answers"].map(|key| number(&split[key]));
    assert!((form + better - number(&summary["sealed"]["gain"])).abs() < 1e-9);
    assert!((form - 0.25).abs() < 0.1 && (better - 0.5).abs() < 0.1, "{split}");
    assert!((number(&split["well_formed"]["baseline"]) + form - 1.0).abs() < 1e-9);
    assert_eq!(split["by_dimension"]["number/correct"]["final"], 1.0);
    let tokens_of = |side: usize| {
        let Some(Event::Finished { pairs, .. }) = run.events().pop() else { panic!() };
        pairs.iter().map(|pair| pair.marks[side].tokens).sum::<u64>() as f64 / pairs.len() as f64
    };
    assert_eq!(
        [&split["tokens"]["baseline"], &split["tokens"]["final"]].map(number),
        [0, 1].map(tokens_of)
    );
    assert!(
        run.stdout.contains("from answers that now have the right format")
            && run.stdout.contains("Tokens:")
    );
}

#[test]
fn an_unresolved_result_says_how_many_more_instances_would_settle_it() {
    let answer = |n: Option<u64>, has_rule| {
        let luck = Digest::of(&n).as_fraction();
        sum(n.unwrap_or(0), luck < if has_rule { 0.65 } else { 0.5 })
    };
    let (_desktop, few) = run_with("--sealed-pairs 20", answer);
    assert_eq!(few.summary()["outcome"], "unresolved");
    let advised = 20 + few.summary()["more_instances_needed"].as_u64().unwrap();
    assert!(few.stdout.contains(&format!("--sealed-pairs {advised}")));
    let (_desktop, more) = run_with(&format!("--sealed-pairs {advised}"), answer);
    assert_eq!(
        [&more.summary()["outcome"], &more.summary()["more_instances_needed"]],
        [&json!("improved"), &json!(null)]
    );
}

#[test]
fn a_leader_must_be_shown_to_spare_a_protected_task() {
    // The protected task gives full marks to any reply that is not cut off.
    for (harm, is_cleared) in [(0.0, true), (0.1, false), (0.6, false)] {
        let served = std::sync::atomic::AtomicU32::new(0);
        let (desktop, run) = run_with("--protect flat --concurrency 1", move |n, has_rule| {
            let Some(n) = n else {
                let count = served.fetch_add(has_rule.into(), std::sync::atomic::Ordering::Relaxed);
                let is_harmed = has_rule && f64::from(count % 10) < 10.0 * harm;
                return if is_harmed { Act::SayCut("Um".into()) } else { Act::Say("Fine.".into()) };
            };
            sum(n, has_rule)
        });
        let summary = run.summary();
        assert_eq!(summary["protected"][0]["cleared"], is_cleared, "{harm}");
        assert_eq!(summary["gate_confirmed"], is_cleared);
        assert_eq!(summary["sealed"]["gain"], f64::from(is_cleared));
        assert_eq!(
            run.text(summary["best_artifact"].as_str().unwrap()).contains("Add them."),
            is_cleared
        );
        assert_eq!(run.json("generation_1.json")["protected"][0]["protects"], "flat");
        assert_eq!(desktop.verify()["ok"], true);
    }
}

#[test]
fn a_transfer_task_is_never_trained_on_and_gets_an_interval() {
    let (desktop, run) =
        dry_run_with_python("--generations 2 --transfer username --transfer trace-faults");
    for event in run.events().into_iter().chain(run.sealed_events()) {
        if let Event::Trial { stage, trial, .. } = event {
            let transfers = [
                "username",
                "trace-faults",
                "word-problems",
                "ordering-puzzles",
                "unseen-programs",
            ];
            let is_transfer = matches!(stage, Stage::Transfer | Stage::TransferTest);
            assert_eq!(transfers.contains(&&*trial.task), is_transfer);
        }
    }
    let summary = run.summary();
    assert_eq!(summary["transfer_by_task"].as_object().unwrap().len(), 5);
    assert!(number(&summary["transfer"]["low"]) < number(&summary["transfer"]["high"]));
    assert!(run.stdout.contains("on 30 transfer instances") && summary["suite"].is_null());
    assert_eq!(desktop.verify()["left_out"], json!([]));
}

#[test]
fn a_floor_and_a_ceiling_are_warned_of_and_auto_moves_away_from_them() {
    for (score, warning, level) in
        [(0.0, "near the floor", "easy"), (1.0, "near the ceiling", "hard"), (0.5, "", "medium")]
    {
        let desktop = Desktop::new();
        desktop.write("flat.wasm", component::task("flat", &format!("(f64.const {score})")));
        let run = desktop.run("--dry-run --plugins flat.wasm --generations 0 --level auto");
        let notes = run.summary()["notes"].to_string();
        assert_eq!(run.summary()["level"], level);
        assert!(notes.contains(warning) && notes.contains("near the") != warning.is_empty());
        assert_eq!(desktop.verify()["ok"], true);
    }
}

#[test]
fn a_generation_holds_what_an_audit_needs() {
    let (_desktop, run) = dry_run("--suite starter");
    let (generation, summary) = (run.json("generation_1.json"), run.summary());
    let frozen = &generation["frozen"];
    assert_eq!([&frozen["judge"], &frozen["model"]], [&summary["judge"], &summary["model"]]);
    let component = frozen["components"]["username"].as_str().unwrap();
    let stored = std::fs::read(run.folder.join(format!("components/{}.wasm", &component[..12])));
    assert_eq!(Digest::of_bytes(stored.unwrap()).to_string(), component);
    assert_eq!(
        frozen["prompts"],
        json!(rase_engine::prompts_digest(
            &rase::read_history(&run.folder).unwrap().setup.settings
        ))
    );
    let roles = generation["cost_by_role"].as_object().unwrap();
    assert_eq!(
        generation["model_calls"],
        roles.values().map(|c| c["calls"].as_u64().unwrap()).sum::<u64>()
    );
    for proposal in generation["proposals"].as_array().unwrap() {
        assert_eq!(
            proposal["diff"].as_str().is_some_and(|diff| diff.contains("\n+")),
            proposal["fate"] != "rejected"
        );
    }
}

#[test]
fn branches_that_were_cut_short_or_broke_stay_in_the_lineage() {
    let fates = |run: &Finished| run.json("generation_1.json")["proposals"].to_string();
    let (_desktop, cut) = run_with("--max-time 3s", |n, has_rule| match has_rule {
        true => Act::Stall,
        false => sum(n.unwrap_or(0), true),
    });
    assert!(
        fates(&cut).contains(r#""fate":"cut-short""#)
            && fates(&cut).contains(r#""fate":"rejected""#)
    );
    let desktop = Desktop::new();
    desktop.write("traps.wasm", component::task("traps", "(unreachable)"));
    let broken = desktop.run(
        "--dry-run --plugins traps.wasm --generations 1 --no-examples --population 1 --seed 1",
    );
    assert!(fates(&broken).contains(r#""fate":"broken""#), "{}", fates(&broken));
}
