//! What `resume` refuses, and how it extends a run.

use std::{fs, path::Path};

use rase_core::Digest;
use rase_engine::LOOP_VERSION;
use rase_record::{Chain, Event, RunFolder, Setup, read_journal};

use crate::support::{
    Desktop, PLUGINS, component, dry_run, events, failure,
    server::{Act, Server, learner},
    sums,
};

/// Leaves the first `lines` of the journal, as a kill would have.
fn cut(run: &Path, lines: usize) {
    let text = fs::read_to_string(run.join("journal.jsonl")).unwrap();
    let kept: String = text.split_inclusive('\n').take(lines).collect();
    fs::write(run.join("journal.jsonl"), kept).unwrap();
    fs::remove_dir_all(run.join("sealed")).unwrap();
}

/// Makes a finished run look as if another version of the host had recorded it.
fn rewrite_setup(run: &Path, change: fn(&mut Setup)) {
    let file = run.join(Chain::Main.file());
    let entries = read_journal(&fs::read(&file).unwrap()).unwrap();
    fs::write(&file, "").unwrap();
    fs::remove_file(run.join("summary.json")).unwrap();
    let mut folder = RunFolder::open(run).unwrap();
    folder.lock().unwrap();
    let mut journal = folder.journal(Chain::Main, |_| Ok(())).unwrap();
    for mut entry in entries {
        if let Event::Started { mut setup, .. } = entry.event {
            change(&mut setup);
            entry.event = setup.started();
        }
        journal.append_at(entry.elapsed_ms, entry.event).unwrap();
    }
}

/// Each refusal must leave the journal as it was.
fn refusal(desktop: &Desktop, flags: &str) -> String {
    let journal = desktop.latest_run().join("journal.jsonl");
    let before = fs::read(&journal).unwrap();
    let said = failure(desktop.on_latest(&format!("resume {flags}")), 2);
    assert!(before == fs::read(&journal).unwrap());
    let name = desktop.latest_run().file_name().unwrap().to_string_lossy().into_owned();
    format!("$ rase-host resume {flags}\n{}\n", said.lines().last().unwrap().replace(&name, "RUN"))
}

#[test]
fn refusals() {
    let (desktop, server) = (Desktop::new(), Server::start(|_, request| learner(request)));
    let flags = format!("--data rows --generations 1 --max-calls 200 --endpoint {}", server.url);
    let run = desktop.write("rows", sums(60)).run(&flags);
    let mut said = ["--max-calls 100", "--max-time 1h", "--max-calls 201"]
        .map(|f| refusal(&desktop, f))
        .to_vec();
    fs::rename(run.folder.join("sealed"), run.folder.join("away")).unwrap();
    said.push(refusal(&desktop, "--generations 2 --max-calls 900"));
    fs::rename(run.folder.join("away"), run.folder.join("sealed")).unwrap();

    cut(&run.folder, 40);
    desktop.write("other", sums(60).replace("\"answer\": 9}", "\"answer\": 10}"));
    said.push(refusal(&desktop, "--data other"));
    *server.digest.lock().unwrap() = "retrained".into();
    said.push(refusal(&desktop, ""));
    fs::remove_file(run.folder.join("launch.json")).unwrap();
    said.push(refusal(&desktop, ""));
    fs::write(
        run.folder.join("journal.jsonl"),
        run.text("journal.jsonl").replacen("Say OK", "Say no", 1),
    )
    .unwrap();
    said.push(refusal(&desktop, ""));
    insta::assert_snapshot!(said.join("\n"));
}

#[test]
fn a_changed_component_is_refused_and_the_runs_own_copy_serves() {
    let desktop = Desktop::new();
    desktop.write("task.wasm", fs::read(format!("{PLUGINS}/starter.wasm")).unwrap());
    let run = desktop.run("--dry-run --plugins task.wasm --task username --generations 1");
    let (whole, essence) = (run.summary(), run.essence());
    desktop.write("task.wasm", component::task("username", "(f64.const 1)"));
    assert_eq!(desktop.verify()["checked"]["calls"], whole["model_calls"]);

    cut(&run.folder, 100);
    let said = refusal(&desktop, "");
    assert!(
        said.contains("`username` has changed")
            && said.contains("--plugins results/RUN/components")
    );
    let copies = format!("--plugins {}", run.folder.join("components").display());
    assert!(desktop.resume(&copies).essence() == essence);
}

#[test]
fn a_finished_run_needs_no_server_to_show_its_verdict_from_anywhere() {
    let (desktop, server) = (Desktop::new(), Server::start(|_, request| learner(request)));
    let run = desktop
        .write("rows", sums(60))
        .run(&format!("--data rows --generations 1 --endpoint {}", server.url));
    let (journal, essence) = (run.text("journal.jsonl"), run.essence());
    server.take_requests();
    assert_eq!(desktop.resume("").stdout, run.stdout);
    assert!(server.take_requests().is_empty() && run.text("journal.jsonl") == journal);

    cut(&run.folder, 60);
    let mut elsewhere = desktop.command("resume .");
    elsewhere.current_dir(&run.folder);
    assert!(desktop.finish(elsewhere).essence() == essence);
}

#[test]
fn a_budget_raised_before_the_search_ends_only_lengthens_it() {
    let (desktop, run) = dry_run("--task username --generations 1");
    cut(&run.folder, 100);
    let summary = desktop.resume("--generations 3").summary();
    assert_eq!(summary["generation_scores"].as_array().unwrap().len(), 4);
    assert_eq!(summary["phases"].as_array().unwrap().len(), 1);
    let (_other, planned_so) = dry_run("--task username --generations 3");
    run.assert_same_as(&planned_so);
}

#[test]
fn a_time_stop_is_replayed_and_more_time_adds_a_phase() {
    let server =
        Server::start(|number, request| if number == 30 { Act::Stall } else { learner(request) });
    let desktop = Desktop::new();
    let flags = format!("--data rows --max-time 3s --max-calls 300 --endpoint {}", server.url);
    let first = desktop.write("rows", sums(200)).run(&flags).summary();
    assert_eq!((&first["stop_reason"], first["sealed"].is_null()), (&"time-budget".into(), true));
    let run = desktop.resume("--max-time 1d --max-calls 600");
    assert_eq!(run.summary()["phases"][0]["stop_reason"], "time-budget");
    assert!(run.summary()["sealed"]["n"].as_u64().unwrap() >= 30);
    let halts = events(&run.folder.join("journal.jsonl")).into_iter();
    assert_eq!(halts.filter(|event| matches!(event, Event::Halted { .. })).count(), 1);
    assert_eq!(desktop.verify()["ok"], true);
}

#[test]
fn a_run_of_an_older_loop_or_of_other_prompts_continues_as_a_new_phase() {
    let changes: [fn(&mut Setup); 2] =
        [|setup| setup.loop_version -= 1, |setup| setup.prompts = Digest::of_bytes("older")];
    for change in changes {
        let (desktop, run) = dry_run("--task username --generations 1 --max-calls 150");
        rewrite_setup(&run.folder, change);
        let before = run.text("journal.jsonl");
        let resumed = desktop.resume("--generations 3 --max-calls 450");
        assert!(resumed.text("journal.jsonl").starts_with(&before));
        let phases = resumed.summary()["phases"].clone();
        assert_eq!(phases.as_array().unwrap().len(), 2);
        assert_eq!(phases[1]["sealed"]["n"], phases[0]["sealed"]["n"]);
        let versions = resumed.events().into_iter().filter_map(|event| match event {
            Event::LoopChanged { change, .. } => Some(change.loop_version),
            _ => None,
        });
        assert_eq!(Vec::from_iter(versions), [LOOP_VERSION]);
        assert_eq!(desktop.verify()["checked"]["sealed_tests"], 2);
    }
}

#[test]
fn a_run_of_a_later_loop_is_refused() {
    let (desktop, run) = dry_run("--task username --generations 1");
    rewrite_setup(&run.folder, |setup| setup.loop_version += 1);
    let said = refusal(&desktop, "--generations 2");
    assert!(said.contains("is older than the one that last worked on the run"), "{said}");
}

#[test]
fn a_copy_with_only_its_journals_can_be_extended() {
    let (desktop, run) = dry_run("--task username --generations 1");
    fs::remove_file(run.folder.join("launch.json")).unwrap();
    fs::remove_dir_all(run.folder.join("components")).unwrap();
    let summary = desktop.resume("--generations 2").summary();
    assert_eq!(summary["phases"].as_array().unwrap().len(), 2);
    assert_eq!(desktop.verify()["left_out"], serde_json::json!([]));
}
