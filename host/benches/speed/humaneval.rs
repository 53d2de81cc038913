//! `rase-host score` against one unsandboxed process for each problem.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{host, median, report, succeed};

pub async fn compare(file: &Path, native: &Path, folder: &Path) {
    let text = fs::read_to_string(file).unwrap();
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    fs::write(folder.join("rows"), &text).unwrap();
    let passes = |answer: fn(&Value) -> Value| {
        let responses: String =
            rows.iter().map(|row| format!("{}\n", json!({ "response": answer(row) }))).collect();
        fs::write(folder.join("responses"), responses).unwrap();
        let result: Value =
            serde_json::from_str(&host("score --data rows --responses responses --json", folder))
                .unwrap();
        result["scores"].as_array().unwrap().iter().filter(|score| **score == 1.0).count()
    };
    let empty = passes(|_| json!("    pass\n"));
    let mut right = 0;
    let sandboxed =
        median(7, async || right = passes(|row| row["canonical_solution"].clone())).await;
    let program = |row: &Value| {
        let [prompt, body, test, name] = ["prompt", "canonical_solution", "test", "entry_point"]
            .map(|key| row[key].as_str().unwrap());
        format!("{prompt}{body}\n{test}\ncheck({name})")
    };
    let one_each = median(3, async || {
        rows.iter().for_each(|row| drop(succeed(Command::new(native).arg("-c").arg(program(row)))));
    });
    println!(
        "HumanEval: of {}, {right} reference solutions pass, and {empty} empty bodies",
        rows.len()
    );
    report(
        "Scoring them, on all cores, against one process after another",
        sandboxed,
        one_each.await,
        "5",
    );
}
