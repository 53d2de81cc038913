//! Describes this machine, so that the times of runs can be compared.

use std::{env, fs, process::Command, thread};

use rase_core::text::one_line;
use rase_record::Hardware;

pub fn detect() -> Hardware {
    let name = if cfg!(target_os = "macos") { name_on_macos() } else { name_on_linux() };
    let name = name.map(|name| one_line(&name)).filter(|name| !name.is_empty());
    Hardware {
        processor: name.unwrap_or_else(|| env::consts::ARCH.to_owned()),
        cores: thread::available_parallelism().map_or(1, usize::from),
    }
}

fn name_on_linux() -> Option<String> {
    let listing = fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = listing.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.to_owned())
}

fn name_on_macos() -> Option<String> {
    let output = Command::new("/usr/sbin/sysctl").args(["-n", "machdep.cpu.brand_string"]).output();
    String::from_utf8(output.ok()?.stdout).ok()
}
