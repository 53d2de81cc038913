//! Records the commit that the library is built from, so that a run can name it.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A vendored copy lies in someone else's repository, whose commit says nothing of this code.
    if git(&["rev-parse", "--show-prefix"]).as_deref() != Some("host/crates/rase/") {
        return;
    }
    if let Some(commit) = git(&["rev-parse", "HEAD"]) {
        println!("cargo::rustc-env=RASE_COMMIT={commit}");
    }
    // Git appends to the log of HEAD at every commit and checkout.
    for name in ["HEAD", "logs/HEAD"] {
        let file = git(&["rev-parse", "--git-path", name]).map(PathBuf::from);
        if let Some(file) = file.filter(|file| Path::exists(file)) {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    let text = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    Some(text.trim().to_owned())
}
