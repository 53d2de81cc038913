//! The rules for raising the budget of a stored run.

use std::{fmt::Display, time::Duration};

use rase_core::Budget;
use rase_engine::{DEFAULT_GENERATIONS, Progress, flags_for_another_phase};
use rase_record::StopReason;
use rase_report::History;

use crate::{
    error::{Error, Result},
    spec::RunSpec,
};

/// Applies the budgets that `changes` sets. None may be lower than the run's.
pub fn raise(budget: Budget, changes: &RunSpec) -> Result<Budget> {
    let generations =
        changes.search.generations.filter(|_| !has_spare_generations(budget, changes));
    let new = &changes.budget;
    let seconds = new.max_time.map(|time| time.as_secs_f64());
    Ok(Budget {
        generations: at_least("--generations", generations, Some(budget.generations))?
            .unwrap_or_default(),
        calls: at_least("--max-calls", new.max_calls, Some(budget.calls))?.unwrap_or_default(),
        tokens: at_least("--max-tokens", new.max_tokens, budget.tokens)?,
        seconds: at_least("--max-time", seconds, budget.seconds)?,
        cost: at_least("--max-cost", new.max_cost, budget.cost)?,
    })
}

/// Whether `changes` asks for generations that a run with the default maximum has already. A script
/// may raise `--generations` from an older default, which was far lower.
pub fn has_spare_generations(budget: Budget, changes: &RunSpec) -> bool {
    budget.generations == DEFAULT_GENERATIONS
        && changes.search.generations.is_some_and(|asked| asked < DEFAULT_GENERATIONS)
}

fn at_least<T: PartialOrd + Display>(
    flag: &str,
    new: Option<T>,
    old: Option<T>,
) -> Result<Option<T>> {
    match (new, old) {
        (None, old) => Ok(old),
        (Some(new), Some(old)) if new >= old => Ok(Some(new)),
        (_, old) => Err(Error::input(format!(
            "{flag} counts from the run's start and can only be raised, and the run has {}. Give \
             more, or leave it out",
            old.map_or("no such limit".to_owned(), |old| old.to_string())
        ))),
    }
}

/// Checks that the run can go on under `budget`. A run of an older loop cannot pick up its tests
/// where they stopped, so it must be able to pay for new ones.
pub fn check_usable(history: &History, budget: Budget, is_older_loop: bool) -> Result<()> {
    let History { setup, phase, .. } = history;
    let is_raised = budget != history.budget;
    if is_raised && matches!(phase.stop_reason, Some(StopReason::Target | StopReason::Broken)) {
        let command = if setup.settings.is_document() { "improve" } else { "run" };
        return Err(Error::input(format!(
            "no budget stopped this run, so a larger one would add nothing. Start a new `{command}`"
        )));
    }
    if is_older_loop && phase.outcome.is_none() {
        return check_pays_for_tests(history, budget);
    }
    if is_raised && !setup.settings.searches() {
        return Err(Error::input(
            "an evaluation's size is fixed. Resume it without larger budgets",
        ));
    }
    if !is_raised || phase.stop_reason.is_none() {
        return Ok(());
    }
    if phase.outcome.is_none() {
        return Err(Error::input(
            "the search has ended, and its tests are under way. Resume without larger budgets, \
             and then again with them",
        ));
    }
    let progress = Progress {
        generations: phase.last_generation,
        spent: history.total_cost(),
        money: history.money().unwrap_or(0.0),
        elapsed: Duration::from_millis(history.elapsed_ms),
    };
    let flags = flags_for_another_phase(&setup.plan, budget, progress);
    if flags.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "another phase must pay for a generation and for tests of its own. Give at least `{}`",
        flags.join(" ")
    )))
}

fn check_pays_for_tests(history: &History, budget: Budget) -> Result<()> {
    let needed = history.total_cost().calls + history.setup.plan.proof_calls();
    if budget.calls >= needed {
        return Ok(());
    }
    Err(Error::input(format!(
        "this rase-host searches differently from the one that stopped, so the run needs tests of \
         its own. Give at least `--max-calls {needed}`"
    )))
}
