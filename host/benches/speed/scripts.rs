//! From an edit of a Python scorer or task to a result, against building the task first.

use std::{fs, path::Path, time::Instant};

use crate::{host, median};

const ROWS: usize = 200;

pub async fn compare(folder: &Path) {
    let rows = String::from_iter((0..ROWS).map(|n| format!("Say item {n}.,item {n}\n")));
    fs::write(folder.join("rows.csv"), format!("input,target\n{rows}")).unwrap();
    host("plugin new words --lang python --kind scorer", folder);
    host("plugin new backwards --lang python", folder);
    let of_task = "eval --dry-run --instances 10 --plugins";
    for (file, command) in [
        ("words/metric.py", "eval --dry-run --data rows.csv --scorer words/metric.py"),
        ("backwards/task.py", &format!("{of_task} backwards/task.py")),
    ] {
        let edit_and_run = async || {
            let source = fs::read_to_string(folder.join(file)).unwrap();
            fs::write(folder.join(file), source + "\n").unwrap();
            host(command, folder);
        };
        println!("An edit, and {command}: {:.2?} (target: 2 s)", median(5, edit_and_run).await);
    }
    let started = Instant::now();
    host("plugin build --no-check backwards", folder);
    host(&format!("{of_task} backwards"), folder);
    println!("The same task through `plugin build`: {:.2?}", started.elapsed());
}
