//! Runs a plan on the hidden system, and fits the effects to the results.

use rase_answers::Words;
use rase_sdk::{Level, Source};

use super::{Scenario, least_squares, plan::Plan};

/// The study is repeated with new noise this often, so that a plan's score is not luck.
const REPETITIONS: usize = 400;
const FULL_SYSTEM_RESULT: f64 = 500.0;
/// The parts were fitted to the tuning data, where they seem to matter this many times as much.
const TUNING_FACTOR: f64 = 1.8;
/// On any other metric than the goal, the parts matter this many times as much.
const OTHER_METRIC_FACTOR: f64 = 0.2;

pub struct Study<'s> {
    scenario: &'s Scenario,
    /// For each run that started: 1, and then whether each effect applies.
    design: Vec<Vec<f64>>,
    /// For each effect, the weight of each run in its estimate.
    weights: Vec<Vec<f64>>,
    /// How far the measured effects are from those that matter.
    factor: f64,
    /// Sentences of feedback on what went wrong in the runs.
    pub faults: Vec<String>,
}

impl<'s> Study<'s> {
    pub fn of(plan: &Plan, scenario: &'s Scenario) -> Self {
        let Scenario { metric, budget, .. } = scenario;
        let (mut design, mut faults) = (Vec::new(), Vec::new());
        // The seeds go round the conditions, so that a plan that is cut short loses little.
        let runs = plan.conditions.iter().cycle().take(plan.run_count().min(*budget));
        for condition in runs.skip(scenario.warm_up) {
            match row_of(condition, scenario) {
                Ok(row) => design.push(row),
                Err(fault) if !faults.contains(&fault) => faults.push(fault),
                Err(_) => {}
            }
        }
        if plan.run_count() > *budget {
            faults.push(format!(
                "The plan needs {} runs, and the budget is {budget}.",
                plan.run_count()
            ));
        }
        let mut factor = 1.0;
        if !Words::of(&plan.metric).has(metric) {
            factor *= OTHER_METRIC_FACTOR;
            faults.push(format!("The makers' goal is measured by {metric}."));
        } else if Words::of(&plan.data).match_at(0, "test").is_none() {
            factor *= TUNING_FACTOR;
            faults.push("Only the test data shows what the parts do on new data.".to_owned());
        }
        let weights = least_squares::weights(&design, 1 + scenario.effects.len()).split_off(1);
        Self { scenario, design, weights, factor, faults }
    }

    pub fn has_control(&self) -> bool {
        self.design.iter().any(|row| row[1..].iter().all(|&applies| applies == 0.0))
    }

    pub fn measures_goal(&self) -> bool {
        self.factor == 1.0
    }

    /// Whether each effect's estimate is free of the others, and of the full system's result.
    pub fn estimable(&self) -> Vec<bool> {
        let is_free = |(effect, weights): (usize, &Vec<f64>)| {
            (0..=self.weights.len()).all(|column| {
                let share: f64 =
                    weights.iter().zip(&self.design).map(|(w, row)| w * row[column]).sum();
                (share - f64::from(column == effect + 1)).abs() < 1e-3
            })
        };
        self.weights.iter().enumerate().map(is_free).collect()
    }

    /// What noise alone does to each effect's estimate.
    pub fn standard_errors(&self) -> Vec<f64> {
        let spread = |weights: &Vec<f64>| weights.iter().map(|w| w * w).sum::<f64>().sqrt();
        self.weights.iter().map(|weights| self.scenario.noise * spread(weights)).collect()
    }

    /// The root mean square error of each effect's estimate, over the repetitions.
    pub fn simulated_errors(&self) -> Vec<f64> {
        let Scenario { effects, noise, .. } = self.scenario;
        let mut source = Source::drawn(0, Level::Medium);
        let mut squares = vec![0.0; effects.len()];
        for _ in 0..REPETITIONS {
            let run = |row: &Vec<f64>| {
                let loss: f64 =
                    row[1..].iter().zip(effects).map(|(applies, it)| applies * it).sum();
                // This is uniform, with a standard deviation of 1.
                let chance = source.number(-1732..=1732) as f64 / 1000.0;
                FULL_SYSTEM_RESULT - self.factor * loss + noise * chance
            };
            let results = Vec::from_iter(self.design.iter().map(run));
            for ((square, weights), effect) in squares.iter_mut().zip(&self.weights).zip(effects) {
                let change: f64 = weights.iter().zip(&results).map(|(w, result)| w * result).sum();
                *square += (change + effect).powi(2);
            }
        }
        squares.into_iter().map(|square| (square / REPETITIONS as f64).sqrt()).collect()
    }
}

/// An error says why a run that removes these parts does not start.
fn row_of(removed: &[String], scenario: &Scenario) -> Result<Vec<f64>, String> {
    let Scenario { parts, has_pair, max_removed, .. } = scenario;
    let mut row = vec![0.0; parts.len()];
    for name in removed {
        let index = parts.iter().position(|part| part.eq_ignore_ascii_case(name.trim()));
        let shown = || String::from_iter(name.chars().take(40));
        row[index.ok_or_else(|| format!("{:?} is not a part that can be removed.", shown()))?] =
            1.0;
    }
    if row.iter().sum::<f64>() > *max_removed as f64 {
        return Err(format!(
            "On this rig, a run that lacks more than {max_removed} parts does not start."
        ));
    }
    row.extend(has_pair.then(|| row[0] * row[1]));
    row.insert(0, 1.0);
    Ok(row)
}
