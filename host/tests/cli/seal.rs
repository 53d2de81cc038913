//! Who sees which instances, and when.

use std::collections::HashSet;

use rase_core::Digest;
use rase_record::{Event, Stage};
use serde_json::json;

use crate::{
    data::markers,
    support::{
        Desktop, Finished, dry_run, dry_run_with_python,
        server::{Act, Server, addend, learner, turns},
        sums, text_under,
    },
};

fn sealed_prompts(run: &Finished) -> Vec<String> {
    let prompt =
        |event| if let Event::Trial { trial, .. } = event { Some(trial.prompt) } else { None };
    run.sealed_events().into_iter().filter_map(prompt).collect()
}

#[test]
fn marked_rows_reach_no_improver_and_sealed_ones_come_after_the_last_proposal() {
    let (desktop, server) = (Desktop::new(), Server::start(|_, request| learner(request)));
    let run = desktop
        .write("rows", sums(800))
        .run(&format!("--data rows --generations 4 --endpoint {}", server.url));
    let held_out = markers(run.events(), Stage::Gate);
    let sealed = markers(run.sealed_events(), Stage::Seal);
    assert!(!held_out.is_empty() && sealed.len() == 130);
    for role in ["debate", "improver", "meta"] {
        assert!(run.summary()["cost_by_role"][role]["calls"].as_u64().unwrap() > 0);
    }

    // What the server got, which owes nothing to the host's own account.
    let requests = server.take_requests();
    let holds = |text: &str, marks: &HashSet<String>| marks.iter().any(|mark| text.contains(mark));
    let last_proposal = requests.iter().rposition(|request| addend(request).is_none()).unwrap();
    let mut improver_saw_rows = false;
    for (place, request) in requests.iter().enumerate() {
        let whole = request.to_string();
        let question = addend(request).map(|_| turns(request)[1]);
        let rest = question.map_or(whole.clone(), |question| whole.replace(question, ""));
        assert!(!holds(&rest, &held_out) && !holds(&rest, &sealed), "{whole}");
        assert!(place > last_proposal || !holds(&whole, &sealed));
        improver_saw_rows |= question.is_none() && whole.contains("Row-");
    }
    assert!(improver_saw_rows);
    assert!(!holds(&(text_under(&run.folder, "sealed") + &run.stdout + &run.stderr), &sealed));
}

#[test]
fn the_sealed_seed_alone_fixes_the_sealed_instances() {
    let desktop = Desktop::new();
    desktop.write("rows", sums(700));
    for tasks in ["--suite starter", "--data rows"] {
        let sealed = |seeds: &str| {
            let flags = format!("--dry-run {tasks} --generations 0 --max-calls 200 {seeds}");
            let run = desktop.run(&flags);
            (sealed_prompts(&run), run.json("generation_0.json")["trajectories"][0].clone())
        };
        let [first, second, third] =
            ["--seed 1 --sealed-seed 7", "--seed 2 --sealed-seed 7", "--seed 1"].map(sealed);
        assert!(first.0 == second.0 && first.1 != second.1 && first.0 != third.0);
    }
}

/// If this fails, raise the suite's version in `suites.toml`, and pin the new one beside the old.
#[test]
fn a_version_of_a_suite_has_one_sealed_set() {
    let pinned = ["starter", "rase"].map(|suite| {
        let (_desktop, run) = dry_run_with_python(&format!(
            "--suite {suite} --generations 0 --sealed-seed 0 --sealed-pairs 40"
        ));
        let instance =
            |event| if let Event::Trial { instance, .. } = event { Some(instance) } else { None };
        let instances: Vec<_> = run.sealed_events().into_iter().filter_map(instance).collect();
        let Event::Started { setup, .. } = run.events().remove(0) else { panic!() };
        let versions: Vec<_> = setup.tasks.iter().map(|task| (&task.id, &task.version)).collect();
        format!(
            "{suite} {} {}",
            setup.suite_version.unwrap(),
            Digest::of(&(versions, instances)).short()
        )
    });
    assert_eq!(pinned, ["starter 3 124bb409036f", "rase 3 5aa832449199"]);
}

#[test]
fn an_extended_run_is_a_new_phase_with_its_own_alpha_and_fresh_instances() {
    let (desktop, run) = dry_run("--task username --generations 1");
    let (first, first_sealed) = (run.summary(), sealed_prompts(&run));
    let run = desktop.resume("--generations 6 --max-calls 3000");
    let summary = run.summary();
    assert_eq!(summary["phases"][0], first["phases"][0]);
    assert_eq!(summary["phases"][1]["sealed"], summary["sealed"]);
    assert_eq!(summary["sealed"]["n"], 130);
    let later = sealed_prompts(&run).split_off(first_sealed.len());
    assert!(later.iter().all(|prompt| !first_sealed.contains(prompt)));

    let mut spent = vec![0.0];
    for event in run.events() {
        match event {
            Event::PhaseBegan { .. } => spent.push(0.0),
            Event::GateTested { test } => *spent.last_mut().unwrap() += test.alpha,
            _ => {}
        }
    }
    assert!(
        spent.len() == 2 && spent.iter().all(|alpha| (alpha - 0.05f64).abs() < 1e-9),
        "{spent:?}"
    );
    let earlier = format!("{:+.2} (95%", first["sealed"]["gain"].as_f64().unwrap());
    assert!(run.stdout.lines().any(|line| line.starts_with("Phase 1:") && line.contains(&earlier)));
    assert!(run.text("report.html").contains("Phase 1, to generation 1"));
    assert_eq!(desktop.verify()["checked"]["sealed_tests"], 2);
}

#[test]
fn once_rows_run_out_leaders_stay_unconfirmed_and_a_phase_says_it_had_no_seal() {
    // Each rule is a gain of 0.01: enough to lead now and then, and too little for the gate.
    let server = Server::start(|_, request| {
        let Some(n) = addend(request) else { return learner(request) };
        let ability = 0.4 + 0.01 * turns(request)[0].matches("Mind").count() as f64;
        let is_right = Digest::of(&request["messages"]).as_fraction() < ability;
        Act::Say(if is_right { n + 7 } else { 1 }.to_string())
    });
    let desktop = Desktop::new();
    let flags = format!(
        "--data rows --generations 2 --max-calls 1800 --no-examples --endpoint {}",
        server.url
    );
    let mut run = desktop.write("rows", sums(600)).run(&flags);
    let first = run.summary()["sealed"].clone();
    let has_run_out = |run: &Finished| run.stderr.contains("validation instances have run out");
    for phase in 2..12 {
        run = desktop.resume(&format!("--generations {} --max-calls {}", 2 * phase, 1800 * phase));
        if has_run_out(&run) {
            break;
        }
    }
    let summary = run.summary();
    assert!(has_run_out(&run) && run.stderr.contains("No fresh test instances"));
    assert_eq!([&summary["gate_confirmed"], &summary["sealed"]], [&json!(false), &json!(null)]);
    assert_eq!((&summary["phases"][0]["sealed"], &first["n"]), (&first, &json!(150)));
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn the_sides_of_a_test_take_turns_so_that_a_drifting_server_shows_no_gain() {
    // No skill matters, and the server gets far better halfway through.
    let server = Server::start(|number, request| match addend(request) {
        Some(n) => Act::Say(if number > 100 { n + 7 } else { 1 }.to_string()),
        None => Act::Say("OK".to_owned()),
    });
    let desktop = Desktop::new();
    desktop.write("rows", sums(100)).write("a.md", "Add.").write("b.md", "Sum.");
    let flags = format!("--data rows --skill a.md b.md --endpoint {}", server.url);
    let gain = desktop.json(&format!("eval --json {flags}"))["comparison"]["gain"].as_f64();
    assert!(gain.unwrap().abs() <= 0.08, "{gain:?}");
}
