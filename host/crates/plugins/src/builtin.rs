//! The components that are compiled into the program.

use std::{collections::BTreeMap, sync::LazyLock};

use rase_core::Digest;
use rase_sandbox::World;

#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub bytes: &'static [u8],
}

macro_rules! builtins {
    ($($name:literal),+) => {
        &[$(Builtin {
            name: $name,
            bytes: include_bytes!(concat!("../../../../plugins/", $name, ".wasm")),
        }),+]
    };
}

pub(crate) static SCORERS: &[Builtin] = builtins!("judge", "python-tests", "scorers");
pub(crate) static TASKS: &[Builtin] = builtins!(
    "agents",
    "coding-optimisation",
    "experiment-design",
    "programs",
    "prompt-engineering",
    "reasoning",
    "safety",
    "starter",
    "trajectory-analysis"
);
pub static IMPROVERS: &[Builtin] = builtins!("one-fault-at-a-time");
pub static SKILL_MODULES: &[Builtin] = builtins!("majority-vote", "program-of-thought");

/// The built-in improvers, or the built-in skill modules.
pub fn modules(world: World) -> &'static [Builtin] {
    if world == World::Improver { IMPROVERS } else { SKILL_MODULES }
}

/// The bytes of the built-in component with this digest, if there is one.
pub fn find(digest: Digest) -> Option<&'static [u8]> {
    static BY_DIGEST: LazyLock<BTreeMap<Digest, &[u8]>> = LazyLock::new(|| {
        let all = [TASKS, SCORERS, IMPROVERS, SKILL_MODULES].into_iter().flatten();
        all.map(|builtin| (Digest::of_bytes(builtin.bytes), builtin.bytes)).collect()
    });
    BY_DIGEST.get(&digest).copied()
}

pub fn contains(digest: Digest) -> bool {
    find(digest).is_some()
}
