//! The kinds of component, and what each may import.

use std::fmt;

const INERT_WASI: [&str; 6] =
    ["wasi:cli/", "wasi:clocks/", "wasi:filesystem/", "wasi:io/", "wasi:random/", "wasi:sockets/"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum World {
    Task,
    Improver,
    Skill,
}

impl World {
    /// Identifies a component's world from its exports. Returns `None` if no export identifies one.
    pub fn of<'n>(exports: impl IntoIterator<Item = &'n str>) -> Option<Self> {
        exports.into_iter().find_map(|name| match own_interface(name)? {
            "evaluator" => Some(Self::Task),
            "proposer" => Some(Self::Improver),
            "solver" => Some(Self::Skill),
            _ => None,
        })
    }

    /// The command-line flag that takes a component of this world.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Task => "--plugins",
            Self::Improver => "--improver",
            Self::Skill => "--skill-module",
        }
    }

    pub(crate) fn grants(self, import: &str) -> bool {
        match own_interface(import) {
            Some("types" | "log") => true,
            Some("exec") => self != Self::Improver,
            Some("judge" | "probe" | "scientific") => self == Self::Task,
            Some("model") => self != Self::Task,
            _ => is_inert(import),
        }
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Task => "a task",
            Self::Improver => "an improver",
            Self::Skill => "a skill module",
        })
    }
}

/// The short name of one of this project's interfaces.
pub fn own_interface(name: &str) -> Option<&str> {
    name.strip_prefix("rase:plugin/")?.split('@').next()
}

/// Whether `import` is a WASI interface, which the sandbox provides with no access to the host.
pub fn is_inert(import: &str) -> bool {
    INERT_WASI.iter().any(|family| import.starts_with(family))
}
