//! The settings that each command takes.

use clap::{Arg, ArgAction};
use rase::spec::{Key, Mode, takes};

use super::settings::Selection;

pub struct Run;

impl Selection for Run {
    fn takes(key: &Key) -> bool {
        key.applies_to(Mode::Run)
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        match key.name.as_str() {
            "skill" | "harness" | "prompts" => flag.action(ArgAction::Set),
            _ => with_data_aliases(key, flag),
        }
    }
}

pub struct Eval;

impl Selection for Eval {
    fn takes(key: &Key) -> bool {
        key.applies_to(Mode::Eval)
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        match key.name.as_str() {
            "skill" | "harness" | "prompts" => flag.num_args(1..=2),
            _ => with_data_aliases(key, flag),
        }
    }
}

fn with_data_aliases(key: &Key, flag: Arg) -> Arg {
    match key.name.as_str() {
        "sealed-data" => flag.visible_alias("test-data"),
        "held-out-data" => flag.visible_alias("val-data"),
        _ => flag,
    }
}

pub struct Improve;

impl Selection for Improve {
    fn takes(key: &Key) -> bool {
        key.applies_to(Mode::Improve)
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        if key.name == "loops" { flag.alias("generations") } else { flag }
    }
}

pub struct Resume;

impl Selection for Resume {
    fn takes(key: &Key) -> bool {
        takes::resume(key)
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        // The defaults of a new run do not apply here.
        let flag = flag.help(key.help.split(" [default:").next().unwrap_or_default().to_owned());
        let larger = "Larger budgets, each for the whole run";
        let moved = "What has moved since [default: as the run had it]";
        match key.group {
            "search" => flag.help_heading(larger).visible_alias("loops"),
            "budget" => flag.help_heading(larger),
            "artifact" => {
                flag.help_heading(None).help("The command that starts the run's application")
            }
            "tasks" => {
                let help = format!("The run's --{} file, if it has moved", key.name);
                flag.help_heading(moved).value_name("FILE").help(help)
            }
            _ => flag.help_heading(moved),
        }
    }
}

pub struct Score;

impl Selection for Score {
    fn takes(key: &Key) -> bool {
        takes::score(key)
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        let help = "The rows, as CSV, TSV, JSON Lines, JSON or xlsx";
        if key.name == "data" { rows_file(flag, help).required(true) } else { flag }
    }
}

pub struct PluginCheck;

impl Selection for PluginCheck {
    fn takes(key: &Key) -> bool {
        Loading::takes(key) || key.name == "data" || key.group == "rows"
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        let help = "Rows to check a scorer on [default: made-up ones]";
        if key.name == "data" { rows_file(flag, help) } else { Loading::adjust(key, flag) }
    }
}

fn rows_file(flag: Arg, help: &'static str) -> Arg {
    flag.value_name("FILE").help(help).help_heading(None)
}

/// The settings for loading one component.
pub struct Loading;

impl Selection for Loading {
    fn takes(key: &Key) -> bool {
        Verify::takes(key) || key.group == "limits"
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        if Verify::takes(key) { flag.help_heading(None) } else { flag }
    }
}

pub struct Verify;

impl Selection for Verify {
    fn takes(key: &Key) -> bool {
        takes::verify(key)
    }

    fn adjust(_: &Key, flag: Arg) -> Arg {
        flag.help_heading(None)
    }
}

pub struct Exec;

impl Selection for Exec {
    fn takes(key: &Key) -> bool {
        takes::exec(key)
    }

    fn adjust(key: &Key, flag: Arg) -> Arg {
        Loading::adjust(key, flag)
    }
}

pub struct Tasks;

impl Selection for Tasks {
    fn takes(key: &Key) -> bool {
        ["components", "limits"].contains(&key.group)
    }
}

pub struct Doctor;

impl Selection for Doctor {
    fn takes(key: &Key) -> bool {
        takes::doctor(key)
    }
}
