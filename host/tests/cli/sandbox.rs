//! The containment of task components.

use std::{fs, time::Duration};

use rase_core::{Fault, Level, Limit, Source, Verdict};
use rase_sandbox::{Limits, Sandbox};

use crate::support::{self, Desktop, component};

const SMALL: Limits =
    Limits { fuel: 1_000_000, memory: 1 << 20, time: Duration::from_secs(60), output: 1 << 16 };
const BRIEF: Limits = Limits { fuel: u64::MAX / 8, time: Duration::from_secs(1), ..SMALL };

fn forever(body: &str) -> String {
    format!("(loop $again {body} (br $again)) (f64.const 1)")
}

async fn evaluate_twice(
    evaluate: &str,
    items: &str,
    limits: Limits,
) -> [Result<Verdict, Fault>; 2] {
    let bytes = component::task_with("probe", evaluate, items);
    let task = support::sandbox(limits).await.0.load(&bytes, None).await.unwrap().remove(0);
    let instance = task.generate(&Source::Drawn { seed: 1, level: Level::Easy }).await.unwrap();
    [task.evaluate(&instance, "a").await, task.evaluate(&instance, "a").await]
}

/// The second call shows that the host goes on, and that the result repeats.
async fn result(evaluate: &str, items: &str, limits: Limits) -> Result<f64, Fault> {
    let [first, second] = evaluate_twice(evaluate, items, limits).await;
    assert_eq!(first, second);
    first.map(|verdict| verdict.score)
}

async fn assert_meets(limit: Limit, evaluate: &str, limits: Limits) {
    assert_eq!(result(evaluate, "", limits).await, Err(Fault::Limit(limit)), "{evaluate}");
}

#[tokio::test]
async fn nothing_is_kept_between_calls() {
    let count = "(global.set $calls (i32.add (global.get $calls) (i32.const 1)))
                 (i32.store (i32.const 900) (i32.add (i32.load (i32.const 900)) (global.get $calls)))
                 (f64.div (f64.convert_i32_u (i32.load (i32.const 900))) (f64.const 4))";
    assert_eq!(result(count, "", SMALL).await, Ok(0.25));
}

#[tokio::test]
async fn loops_sleep_and_recursion_end() {
    assert_meets(Limit::Fuel(SMALL.fuel), &forever(""), SMALL).await;
    assert_meets(Limit::Time(BRIEF.time), &forever(""), BRIEF).await;
    let sleep = "(call $wait (call $timer (i64.const 3_600_000_000_000))) (f64.const 1)";
    assert_meets(Limit::Time(BRIEF.time), sleep, BRIEF).await;
    let poll = format!(
        "(local.set 0 (call $timer (i64.const 0))) {}",
        forever("(call $wait (local.get 0))")
    );
    assert_meets(Limit::Time(BRIEF.time), &poll, BRIEF).await;
    let recursion = "(func $down (result f64) (f64.add (call $down) (f64.const 1)))";
    let roomy = Limits { fuel: BRIEF.fuel, ..SMALL };
    assert_eq!(result("(call $down)", recursion, roomy).await, Err(Limit::Stack.into()));
}

#[tokio::test]
async fn memories_and_tables_share_one_limit() {
    let memory = "(drop (memory.grow (i32.const 9)))";
    let table = "(drop (table.grow $table (ref.null func) (i32.const 60000)))";
    let second = "(drop (memory.grow $second (i32.const 9)))";
    let grow =
        async |steps: String| result(&(steps + "(f64.const 1)"), "(memory $second 0)", SMALL).await;
    for one in [memory, table, second] {
        assert_eq!(grow(one.to_owned()).await, Ok(1.0));
    }
    for steps in [
        memory.to_owned() + table,
        memory.to_owned() + second,
        memory.replace('9', "65000"),
        table.replace("60000", "900000"),
    ] {
        assert_eq!(grow(steps).await, Err(Limit::Memory(SMALL.memory).into()));
    }
}

#[tokio::test]
async fn what_a_component_declares_is_limited_too() {
    let sandbox = Sandbox::new(SMALL, None);
    for (items, limit) in [
        ("(memory 60000)".to_owned(), Limit::Memory(SMALL.memory)),
        ("(table 9000000 funcref)".to_owned(), Limit::Memory(SMALL.memory)),
        ("(memory 0)".repeat(50), Limit::Parts),
    ] {
        let loaded =
            sandbox.load(&component::task_with("probe", "(f64.const 1)", &items), None).await;
        assert!(loaded.err().unwrap().to_string().contains(&limit.to_string()), "{items}");
    }
}

#[tokio::test]
async fn the_host_holds_only_so_much_for_a_guest() {
    assert_meets(Limit::Handles, &forever("(drop (call $stdout))"), SMALL).await;
    assert_meets(
        Limit::Random,
        "(call $random (i64.const 1_000_000_000) (i32.const 900)) (f64.const 1)",
        SMALL,
    )
    .await;
    let print =
        forever("(call $write (local.get 0) (i32.const 0) (i32.const 4096) (i32.const 900))");
    assert_meets(
        Limit::Output(SMALL.output),
        &format!("(local.set 0 (call $stdout)) {print}"),
        SMALL,
    )
    .await;
    let empty_line = "(call $log (i32.const 1) (i32.const 0) (i32.const 0))";
    assert_meets(Limit::Output(SMALL.output), &forever(empty_line), SMALL).await;
    let long_feedback =
        "(call $string (i32.const 540) (i32.const 8192) (i32.const 100000)) (f64.const 1)";
    assert_meets(Limit::Crossing(SMALL.memory / 16), long_feedback, SMALL).await;
}

#[tokio::test]
async fn there_is_no_environment_folder_clock_socket_or_name_lookup() {
    let found = |call: &str| {
        format!("{call} (f64.convert_i32_u (i32.ne (i32.load (i32.const 904)) (i32.const 0)))")
    };
    let succeeded =
        |call: &str| format!("{call} (f64.convert_i32_u (i32.eqz (i32.load8_u (i32.const 900))))");
    for attempt in [
        found("(call $environment (i32.const 900))"),
        found("(call $folders (i32.const 900))"),
        found("(i64.store (i32.const 904) (call $now))"),
        succeeded("(call $socket (i32.const 0) (i32.const 900))"),
        succeeded("(call $resolve (call $network) (i32.const 800) (i32.const 9) (i32.const 900))"),
    ] {
        assert_eq!(
            result(&attempt, r#"(data (i32.const 800) "localhost")"#, SMALL).await,
            Ok(0.0),
            "{attempt}"
        );
    }
}

#[tokio::test]
async fn an_evaluators_programs_draw_on_one_allowance() {
    let limits = Limits { fuel: 100_000_000, time: SMALL.time, ..Limits::default() };
    let start = "(local.set 0 (call $program (i32.const 0) (i64.const 0)))";
    let load = "(call $load (local.get 0) (i32.const 800) (i32.const 9) (i32.const 904))";
    let end = "(call $end (local.get 0))";
    let allowance = Limit::Allowance(4 * limits.fuel);
    for (evaluate, limit) in [
        (forever(start), Limit::Programs),
        (forever(&format!("{start} {end}")), allowance),
        (forever(&format!("{start} {load} {end}")), allowance),
        (format!("{start} {}", forever(load)), allowance),
    ] {
        let source = r#"(data (i32.const 800) "while 1:0")"#;
        assert_eq!(result(&evaluate, source, limits).await, Err(limit.into()), "{evaluate}");
    }
}

#[tokio::test]
async fn a_panic_is_reported_in_its_own_words() {
    let panic = "(call $log (i32.const 3) (i32.const 128) (i32.const 21)) (unreachable)";
    assert_eq!(result(panic, "", SMALL).await, Err(Fault::Trap("panicked at task.rs:7".into())));
}

#[tokio::test]
async fn a_score_outside_0_to_1_is_no_score() {
    for score in ["nan", "inf", "1.5", "-0.1"] {
        assert!(matches!(
            result(&format!("(f64.const {score})"), "", SMALL).await,
            Err(Fault::Invalid(_))
        ));
    }
}

#[tokio::test]
async fn a_damaged_cache_entry_is_compiled_again_and_a_shared_folder_is_not_used() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let cache = tempfile::tempdir().unwrap();
    let (folder, bytes) = (cache.path().join("private"), component::task("probe", "(f64.const 1)"));
    let load = async || drop(Sandbox::new(SMALL, Some(&folder)).load(&bytes, None).await.unwrap());
    load().await;
    let entry = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let sound = fs::read(&entry).unwrap();
    let flipped = |at: usize| [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat();
    let damaged = (1..8).map(|eighths| flipped(sound.len() * eighths / 8));
    for damaged in damaged.chain([sound[..sound.len() / 2].to_vec()]) {
        fs::write(&entry, damaged).unwrap();
        load().await;
        assert!(fs::read(&entry).unwrap() == sound);
    }
    let file_id = || fs::metadata(&entry).unwrap().ino();
    let before = file_id();
    load().await;
    assert_eq!(file_id(), before, "a whole entry is used as it is");

    fs::remove_file(&entry).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    load().await;
    assert!(!entry.exists());
}

#[test]
fn an_evaluator_that_meets_a_limit_makes_a_run_broken_not_bad() {
    let desktop = Desktop::new();
    desktop.write("spin.wasm", component::task("spin", &forever("")));
    let run = desktop.run("--dry-run --plugins spin.wasm --generations 1 --fuel 1e6");
    assert_eq!(run.summary()["outcome"], "broken");
    assert!(run.summary()["sealed"].is_null());
    let task = &run.json("generation_0.json")["tasks"]["spin"];
    assert!(task["score"].is_null() && task["broken"] == 40, "{task}");
    assert!(
        run.stderr.contains("the scorer failed on 40 of 40 trials")
            && run.stderr.contains("--fuel"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_components_text_cannot_steer_the_terminal() {
    let desktop = Desktop::new();
    let shout = "(call $log (i32.const 3) (i32.const 800) (i32.const 7)) (unreachable)";
    desktop.write(
        "loud.wasm",
        component::task_with("loud", shout, r#"(data (i32.const 800) "\1b[2J\c2\9bH")"#),
    );
    let run = desktop.run("--dry-run --plugins loud.wasm --generations 0 -v");
    assert!(run.stderr.contains("\\u{1b}[2J") && !run.stderr.contains(['\u{1b}', '\u{9b}']));
}
