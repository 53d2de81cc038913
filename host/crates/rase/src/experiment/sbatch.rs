//! The options that an experiment file passes to Slurm's `sbatch`.

use rase_core::text::clip;

/// The options that submitting an experiment sets.
const RESERVED: [&str; 7] =
    ["array", "dependency", "output", "error", "wrap", "parsable", "test-only"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SbatchOption {
    /// The long name, without its dashes.
    pub name: String,
    /// It is `None` for a switch.
    pub value: Option<String>,
}

pub fn check_name(name: &str) -> Result<(), String> {
    if RESERVED.contains(&name) {
        return Err(format!("the experiment sets sbatch's `{name}` itself. Leave it out"));
    }
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    if is_plain && name.starts_with(char::is_alphabetic) {
        return Ok(());
    }
    let name = clip(name, 60);
    Err(format!("`{name}` is no option of sbatch. Give a long name, such as cpus-per-task"))
}
