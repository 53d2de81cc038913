//! What a backend has found out about its model, by which it changes later requests.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact {
    /// The server refuses this parameter.
    Refuses(&'static str),
    /// The model does not have this mode or level of thinking.
    Lacks(&'static str),
    /// The model thought although it was not asked to.
    ThinksByDefault,
}

#[derive(Default)]
pub(super) struct Learnt(Mutex<BTreeSet<Fact>>);

impl Learnt {
    fn facts(&self) -> MutexGuard<'_, BTreeSet<Fact>> {
        self.0.lock().expect("nothing panics under this lock")
    }

    pub fn has(&self, fact: Fact) -> bool {
        self.facts().contains(&fact)
    }

    pub fn takes(&self, parameter: &'static str) -> bool {
        !self.has(Fact::Refuses(parameter))
    }

    pub fn add(&self, model: &str, fact: Fact) {
        if let (true, Fact::Refuses(parameter)) = (self.facts().insert(fact), fact) {
            tracing::warn!("{model} refuses `{parameter}`, so requests go without it");
        }
    }
}
