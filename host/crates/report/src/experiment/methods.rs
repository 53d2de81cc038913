//! The methods paragraph for a paper, written from what was actually run.

use std::collections::BTreeSet;

use rase_core::{Budget, stats::mean, text::counted};

use super::{Ending, Results};

fn join_with_and(items: impl IntoIterator<Item = String>) -> String {
    match &Vec::from_iter(items)[..] {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        few => few.concat(),
    }
}

/// Lists every limit of a budget, in words.
pub fn limits(Budget { generations, calls, tokens, seconds, cost }: Budget) -> String {
    let always = [counted(generations, "generation"), counted(calls, "model call")];
    let tokens = tokens.map(|limit| counted(limit, "token"));
    let seconds = seconds.map(|limit| counted(limit, "second"));
    let cost = cost.map(|limit| format!("a cost of {limit}"));
    join_with_and(always.into_iter().chain(tokens).chain(seconds).chain(cost))
}

pub(super) fn paragraph(results: &Results) -> String {
    let design = results.design;
    let (terms, seeds) = (&design.terms, design.seeds.len());
    let platforms = || results.runs().filter_map(|run| run.platform.as_ref());
    let models = BTreeSet::from_iter(platforms().map(|platform| platform.model.to_string()));
    let models = if models.is_empty() {
        join_with_and(design.models.clone())
    } else {
        join_with_and(models)
    };
    let hosts = BTreeSet::from_iter(
        platforms().filter_map(|platform| Some(platform.hardware.as_ref()?.to_string())),
    );
    let arms = design.arms.iter().map(|arm| format!("{} ({})", arm.name, arm.about));
    let mut sentences =
        Vec::from_iter(design.simulated.then(|| "SIMULATED: no real model was used.".to_owned()));
    sentences.push(format!(
        "With rase-host {}, we ran {} on {}: {}. The model was {models}. Each arm had {}, and \
         each run started from the same baseline, with at most {}.",
        design.host_version,
        counted(design.arms.len(), "arm"),
        terms.tasks,
        join_with_and(arms),
        counted(seeds, "seed"),
        limits(terms.budget),
    ));
    sentences.push(format!(
        "Performance is the gain of a run's result over that baseline on {} that no search saw, \
         which the arms shared within a seed.",
        counted(terms.sealed_pairs, "sealed instance"),
    ));
    let spent = |arm: usize| {
        let cells = results.cells.iter().filter(|record| record.cell.arm == arm);
        let tokens =
            mean(cells.map(|record| record.run.tokens as f64).filter(|tokens| *tokens > 0.0))
                .unwrap_or(0.0);
        format!("{tokens:.0} for {}", design.arms[arm].name)
    };
    let spent = join_with_and((0..design.arms.len()).map(spent));
    sentences.insert(sentences.len() - 1, format!("The mean tokens of a run were {spent}."));
    if !terms.transfer_tasks.is_empty() {
        let tasks = join_with_and(terms.transfer_tasks.clone());
        sentences
            .push(format!("Transfer is the same gain on {tasks}, on which nothing was trained."));
    }
    if let Some(budget) = terms.recursion_budget.filter(|_| design.tests_recursion()) {
        let firsts = || results.cells.iter().filter(|record| record.cell.arm == 0);
        sentences.push(format!(
            "The measure of recursion is the sealed gain of a {} run's last improver less that of \
             its first, each frozen and searching from {} that they shared, with at most {}. A \
             rewritten improver was adopted in {} of {}; for any other, the measure is 0.",
            design.arms[0].name,
            counted(design.starts, "fresh start"),
            limits(budget),
            firsts().filter(|record| !record.recursion_runs.is_empty()).count(),
            counted(firsts().count(), "run"),
        ));
    }
    sentences.push(format!(
        "The unit of analysis is the run. Intervals are 95% t intervals over seeds, paired by seed \
         for differences, with the spread between runs taken to be at least their sampling error, \
         and Bonferroni-corrected for {} and, separately, {}.",
        counted(design.kinds(), "gain"),
        counted(design.contrasts(), "difference"),
    ));
    sentences.extend(terms.sealed_pool.map(|pool| {
        format!("As every seed draws its sealed rows from the same {pool}, their sampling error is added undivided.")
    }));
    let [all, failed, lost] =
        [results.runs().count(), results.count(Ending::Failed), results.count(Ending::Lost)];
    sentences.push(match failed + lost {
        0 => format!("All {} finished.", counted(all, "run")),
        _ => format!(
            "Of {}, {failed} failed and contributed their last champion, and {lost} had no measure \
             and counted as no gain.",
            counted(all, "run")
        ),
    });
    sentences.extend(
        (!hosts.is_empty())
            .then(|| format!("The host ran on {}.", Vec::from_iter(hosts).join(" and on "))),
    );
    sentences.push("The findings are of these models, tasks and budgets only.".to_owned());
    sentences.join(" ")
}
