//! `rase-host score` against one unsandboxed process for each problem.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    host, report,
    snippets::{cpu_time, native_cpu_time},
};

pub fn compare(file: &Path, native: &Path, folder: &Path) {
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
    let right = passes(|row| row["canonical_solution"].clone());
    let sandboxed = cpu_time(7, "$HOST score --data rows --responses responses", folder);
    let program = |row: &Value| {
        let [prompt, body, test, name] = ["prompt", "canonical_solution", "test", "entry_point"]
            .map(|key| row[key].as_str().unwrap());
        format!("{prompt}{body}\n{test}\ncheck({name})")
    };
    let one_each = native_cpu_time(3, &Vec::from_iter(rows.iter().map(program)), native, "-S");
    println!(
        "HumanEval: of {}, {right} reference solutions pass, and {empty} empty bodies",
        rows.len()
    );
    report("CPU of scoring them", sandboxed, one_each, "3");
}
