//! Building and finding the Python runtime.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::{Command, Stdio},
};

use crate::support::{Desktop, PYTHON_CACHE, python_runtime, stderr};

/// A machine that has built no runtime, and whose `python3` is `script`. To save minutes, it
/// shares the tests' compiled code.
fn new_machine(script: Option<&str>) -> Desktop {
    let desktop = Desktop::with_python();
    fs::create_dir(desktop.path().join("cache")).unwrap();
    symlink(format!("{PYTHON_CACHE}/components"), desktop.path().join("cache/components")).unwrap();
    if let Some(script) = script {
        desktop.write("python3", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        fs::set_permissions(desktop.path().join("python3"), fs::Permissions::from_mode(0o755))
            .unwrap();
    }
    desktop.write("main.py", "print(6 * 7)");
    desktop
}

fn on(machine: &Desktop, arguments: &str) -> Command {
    let mut command = machine.command(arguments);
    command.env("RASE_CACHE_DIR", "cache").env("PATH", machine.path());
    command
}

#[test]
fn two_processes_that_start_at_once_build_it_once() {
    let built = python_runtime().path.display();
    let machine =
        new_machine(Some(&format!("sleep 1; [ \"$1\" = -m ] || cp '{built}' built.wasm")));
    let start = |_| {
        on(&machine, "exec main.py").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let outputs = [0, 1].map(start).map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.stdout == b"42\n"), "{outputs:?}");
    assert_eq!(outputs.iter().filter(|output| stderr(output).contains("Building")).count(), 1);
}

#[test]
fn what_is_missing_is_named_with_its_remedy() {
    let no_index = "echo 'ERROR: No matching distribution found' >&2; exit 1";
    let cases = [
        (None, "exec main.py", ""),
        (Some(no_index), "exec main.py", ""),
        (Some("exit 9"), "run --dry-run --offline", ""),
        (None, "exec main.py", "main.py"),
        (None, "exec main.py", "absent.wasm"),
    ];
    let refusal = |(script, arguments, named): (Option<&str>, &str, &str)| {
        let machine = new_machine(script);
        let output = on(&machine, arguments).env("RASE_PYTHON_RUNTIME", named).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        stderr(&output).lines().last().unwrap().to_owned()
    };
    insta::assert_snapshot!(cases.map(refusal).join("\n"));
}

#[test]
fn a_copied_runtime_needs_neither_python_nor_a_network() {
    let machine = new_machine(None);
    let output = on(&machine, "exec main.py --offline")
        .env("RASE_PYTHON_RUNTIME", &python_runtime().path)
        .output();
    assert_eq!(output.unwrap().stdout, b"42\n");
}

#[test]
fn tasks_that_run_no_python_need_none() {
    let machine = new_machine(None);
    machine.finish(on(&machine, "run --dry-run --suite starter --offline"));
    assert!(!machine.path().join("cache/python").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_limit_on_address_space_changes_no_score() {
    let desktop = Desktop::with_python();
    let flags = "--dry-run --task coding-optimisation --generations 1 --max-calls 100";
    let mut limited = Command::new("/bin/sh");
    limited.args([
        "-c",
        &format!("ulimit -v 8000000 && exec \"$0\" run {flags}"),
        env!("CARGO_BIN_EXE_rase-host"),
    ]);
    limited.current_dir(desktop.path()).env_clear().env("RASE_CACHE_DIR", PYTHON_CACHE);
    let sealed = desktop.finish(limited).summary()["sealed"].clone();
    assert!(sealed["final"].as_f64().unwrap() > 0.1);
    assert_eq!(sealed, desktop.run(flags).summary()["sealed"]);
}
