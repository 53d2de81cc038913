//! Chooses the next trials, all of which run before any of their results is known.

use std::collections::{BTreeMap, HashMap, HashSet};

use rase_core::split::{Case, Training};

use super::{
    irt::{Normal, information, logistic},
    table::Table,
};
use crate::plan::cost::TRIALS_PER_STEP;

/// An upper bound is this many deviations above the mean.
const BOUND_DEVIATIONS: f64 = 1.5;
/// An instance that has been run this often is worth half as much, so that the pool is refreshed
/// before it is overfitted.
const STALE_USES: f64 = 100.0;

/// This many trials of a step are on instances that the parent has run, taken as if at random.
const TYPICAL_TRIALS_PER_STEP: usize = 2;

impl Normal {
    pub fn upper_bound(self) -> f64 {
        self.mean + BOUND_DEVIATIONS * self.deviation()
    }
}

pub(crate) struct WaveRequest<'r> {
    /// The maximum number of trials.
    pub size: usize,
    /// This many trials are made for any contender at all, since they take a wide server no longer.
    pub min_size: usize,
    /// The candidates that get a step of trials, whatever their bounds.
    pub required: &'r [usize],
    /// A candidate is tried only while the upper bound of its lead over the best is above this.
    pub min_bound: f64,
}

/// The instances that each candidate is to run.
#[derive(Default)]
pub(crate) struct Wave {
    trials: BTreeMap<usize, Vec<usize>>,
    /// The information that these trials will add about each instance.
    information: HashMap<usize, f64>,
}

impl Wave {
    /// Gives a step of trials to each required candidate, and then again and again to the one whose
    /// lead over the best has the highest upper bound. Each step narrows that bound in advance.
    pub fn plan(table: &Table, request: &WaveRequest) -> Self {
        let mut wave = Self::default();
        let ranking = table.ranking();
        let best = ranking.first().copied().unwrap_or(table.active()[0]);
        let others = table.active().iter().filter(|&&index| index != best);
        let mut leads = BTreeMap::from_iter(others.map(|&c| (c, table.advantage(c, best))));
        let narrow = |lead: &mut Normal, gained: f64| lead.variance /= 1.0 + lead.variance * gained;
        for &index in request.required {
            let gained = wave.add_step(table, index, request.size).unwrap_or(0.0);
            leads.entry(index).and_modify(|lead| narrow(lead, gained));
        }
        while wave.len() < request.size
            && let Some((&index, lead)) =
                leads.iter_mut().max_by(|a, b| a.1.upper_bound().total_cmp(&b.1.upper_bound()))
            && lead.upper_bound()
                > if wave.len() < request.min_size { 0.0 } else { request.min_bound }
        {
            // The side with fewer trials holds most of the doubt.
            let mut sides = [index, best];
            sides.sort_by_key(|&side| table.entries()[side].scores.len() + wave.of(side).len());
            match sides.iter().find_map(|&side| wave.add_step(table, side, request.size)) {
                Some(gained) => narrow(lead, gained),
                None => drop(leads.remove(&index)),
            }
        }
        wave
    }

    fn len(&self) -> usize {
        self.trials.values().map(Vec::len).sum()
    }

    /// Each trial's candidate and case. A candidate's trials are consecutive.
    pub fn trials<'t>(&self, table: &'t Table) -> Vec<(usize, &'t Case<Training>)> {
        let trials = self.trials.iter().flat_map(|(&index, instances)| {
            instances.iter().map(move |&instance| (index, &table.pool.cases[instance]))
        });
        trials.collect()
    }

    fn of(&self, index: usize) -> &[usize] {
        self.trials.get(&index).map_or(&[], Vec::as_slice)
    }

    /// Adds a step of trials for a candidate, and returns their information about its ability.
    /// Returns `None` if there is no room, or no instance that it has not run.
    fn add_step(&mut self, table: &Table, index: usize, size: usize) -> Option<f64> {
        let mut options = self.options(table, index);
        // The most informative instances are not typical. Alone, they would misjudge a child that
        // fails where its parent passes, or the reverse.
        let entry = &table.entries()[index];
        let parent = entry.origin.parent.map(|parent| &table.entries()[parent].scores);
        let (typical, salt) = (options.len().min(TYPICAL_TRIALS_PER_STEP), entry.id.as_u64() | 1);
        options.sort_by_key(|option| {
            let is_unpaired = parent.is_some_and(|scores| !scores.contains_key(&option.instance));
            (is_unpaired, salt.wrapping_mul(option.instance as u64 + 1))
        });
        options[typical..].sort_by(|a, b| b.worth.total_cmp(&a.worth));
        options.truncate(TRIALS_PER_STEP.min(size - self.len()));
        for option in &options {
            self.trials.entry(index).or_default().push(option.instance);
            *self.information.entry(option.instance).or_default() += option.information;
        }
        (!options.is_empty()).then(|| options.iter().map(|option| option.on_ability).sum())
    }

    /// The instances that a candidate may run. It is never asked one of its own worked examples.
    fn options(&self, table: &Table, index: usize) -> Vec<TrialOption> {
        let (entry, pool) = (&table.entries()[index], &table.pool);
        let shown: HashSet<&str> = entry.artifact.examples.iter().map(|e| &*e.prompt).collect();
        let is_open = |instance: &usize| {
            !entry.scores.contains_key(instance)
                && !self.of(index).contains(instance)
                && !shown.contains(pool.cases[*instance].instance.prompt.as_str())
        };
        // A candidate matters only if it is better than it seems, which its parent's failures show.
        let hoped_for = entry.ability.mean + entry.step.deviation();
        let option = |instance: usize| {
            let ease = pool.eases[instance];
            let information = information(logistic(hoped_for + ease.mean), table.fit.dispersion);
            let known = ease.precision + self.information.get(&instance).unwrap_or(&0.0);
            let on_ability = information * known / (known + information);
            let worth = on_ability / (1.0 + pool.uses[instance] as f64 / STALE_USES);
            TrialOption { instance, information, on_ability, worth }
        };
        pool.in_use().filter(is_open).map(option).collect()
    }
}

struct TrialOption {
    instance: usize,
    information: f64,
    /// The part of the information that is not spent on learning the instance's ease.
    on_ability: f64,
    worth: f64,
}
