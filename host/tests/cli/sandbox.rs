//! An evaluator's limits, against real components.

use std::{fs, time::Duration};

use rase_core::{Level, Source, Verdict};
use rase_sandbox::{Fault, Limits, Sandbox};

use crate::support::{Desktop, component};

const SMALL: Limits = Limits { fuel: 1_000_000, memory: 1 << 20, time: Duration::from_secs(60) };
const FOREVER: &str = "(loop $again (br $again)) (f64.const 1)";

async fn evaluate_twice(evaluate: &str, limits: Limits) -> [Result<Verdict, Fault>; 2] {
    let tasks = Sandbox::new(limits, None).load(&component::task("probe", evaluate)).await.unwrap();
    let instance = tasks[0].generate(&Source::Drawn { seed: 1, level: Level::Easy }).await.unwrap();
    [tasks[0].evaluate(&instance, "a").await, tasks[0].evaluate(&instance, "a").await]
}

async fn fault(evaluate: &str, limits: Limits) -> Fault {
    let [first, second] = evaluate_twice(evaluate, limits).await;
    assert_eq!(first, second);
    first.unwrap_err()
}

#[tokio::test]
async fn nothing_is_kept_between_calls() {
    let count = "(global.set $calls (i32.add (global.get $calls) (i32.const 1)))
                 (f64.div (f64.convert_i32_u (global.get $calls)) (f64.const 4))";
    assert_eq!(evaluate_twice(count, SMALL).await.map(|verdict| verdict.unwrap().score), [0.25; 2]);
}

#[tokio::test]
async fn an_endless_loop_ends_at_its_fuel_or_its_time() {
    assert_eq!(fault(FOREVER, SMALL).await, Fault::OutOfFuel(SMALL.fuel));
    let brief = Limits { fuel: u64::MAX, time: Duration::from_millis(500), ..SMALL };
    assert_eq!(fault(FOREVER, brief).await, Fault::Timeout(brief.time));
}

#[tokio::test]
async fn memories_and_tables_share_one_limit() {
    let memory = "(drop (memory.grow (i32.const 9)))";
    let table = "(drop (table.grow $table (ref.null func) (i32.const 60000)))";
    for one in [memory, table] {
        assert!(evaluate_twice(&format!("{one} (f64.const 1)"), SMALL).await[0].is_ok());
    }
    let both = format!("{memory} {table} (f64.const 1)");
    assert_eq!(fault(&both, SMALL).await, Fault::OutOfMemory(SMALL.memory));
}

#[tokio::test]
async fn a_panic_is_reported_in_its_own_words() {
    let panic = "(call $log (i32.const 3) (i32.const 128) (i32.const 21)) (unreachable)";
    assert_eq!(fault(panic, SMALL).await, Fault::Trap("panicked at task.rs:7".into()));
}

#[tokio::test]
async fn a_score_outside_0_to_1_is_no_score() {
    for score in ["nan", "inf", "1.5", "-0.1"] {
        assert!(matches!(fault(&format!("(f64.const {score})"), SMALL).await, Fault::Invalid(_)));
    }
}

#[tokio::test]
async fn a_damaged_cache_entry_is_compiled_again() {
    let cache = tempfile::tempdir().unwrap();
    let (folder, bytes) = (cache.path().join("private"), component::task("probe", "(f64.const 1)"));
    Sandbox::new(SMALL, Some(&folder)).load(&bytes).await.unwrap();
    let entry = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let sound = fs::read(&entry).unwrap();
    let mut damaged = sound.clone();
    damaged[sound.len() / 3] ^= 0xff;
    fs::write(&entry, damaged).unwrap();
    Sandbox::new(SMALL, Some(&folder)).load(&bytes).await.unwrap();
    assert_eq!(fs::read(&entry).unwrap(), sound);
}

#[test]
fn an_evaluator_that_traps_makes_a_run_broken_not_bad() {
    let desktop = Desktop::new();
    desktop.write("trap.wasm", component::task("trap", "(unreachable)"));
    let run = desktop.run("--dry-run --plugins trap.wasm --generations 1");
    assert_eq!(run.summary()["outcome"], "broken");
    assert!(run.summary()["sealed"].is_null());
    let task = &run.json("generation_0.json")["tasks"]["trap"];
    assert!(task["score"].is_null() && task["broken"] == 40, "{task}");
    assert!(run.stderr.contains("40 of 40 trials broke"), "{}", run.stderr);
}
