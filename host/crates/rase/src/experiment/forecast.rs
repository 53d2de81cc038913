//! What an experiment will cost, and what it could show.

use std::collections::BTreeMap;

use rase_core::{Cost, ModelIdentity, stats::smallest_effect, text::counted};
use rase_engine::{UsageInputs, misses_meta};
use rase_model::DEFAULT_CONTEXT;
use rase_report::experiment::Design;
use serde::Serialize;

use crate::{job::Outline, spec::RunSpec};

/// The standard deviation that is assumed for the true gains of runs. Only a pilot can measure it.
pub const ASSUMED_SPREAD: f64 = 0.1;
/// The variance of two skills' difference on one instance, if they disagree three times in ten.
const INSTANCE_VARIANCE: f64 = 0.3;
/// The user is told how many seeds would show a gain of this size.
const MODEST_GAIN: f64 = 0.1;

#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    pub calls: u64,
    /// The further calls that are made if every run of the first arm adopts a rewritten improver.
    pub recursion_calls: u64,
    /// A rough estimate for both kinds of call.
    pub tokens: u64,
    /// What those tokens would cost, if the file gives prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The smallest gain that would be found four times in five, unless no score could move so far.
    pub smallest_gain: Option<f64>,
    /// The same for a difference between the gains of two arms.
    pub smallest_difference: Option<f64>,
    pub notes: Vec<String>,
}

impl Forecast {
    /// Adds the tokens and the cost of `count` such runs, and returns their calls.
    pub(super) fn add(&mut self, run: &Outline, spec: &RunSpec, count: u64) -> u64 {
        let Outline { settings, plan, baseline, .. } = run;
        let [solver, improver] =
            &[spec.model.clone(), spec.improver_model.over(&spec.model)].map(|model| {
                ModelIdentity {
                    backend: model.backend.map(|name| name.to_string()).unwrap_or_default(),
                    name: model
                        .model
                        .or(model.gguf_path.map(|file| file.display().to_string()))
                        .unwrap_or_default(),
                    digest: None,
                    context: model.context.unwrap_or(DEFAULT_CONTEXT),
                    simulated: false,
                }
            });
        let usages = UsageInputs {
            settings,
            plan,
            baseline,
            solver,
            improver,
            instance: run.instance_size(),
        };
        let costs = BTreeMap::from_iter(
            usages.forecast().into_iter().map(|(role, usage)| (role, usage.total())),
        );
        let tokens = costs.values().copied().sum::<Cost>().tokens();
        self.tokens = self.tokens.saturating_add(tokens.saturating_mul(count));
        if let Some(money) = settings.prices.total(&costs) {
            let money = money.min(settings.budget.cost.unwrap_or(f64::MAX));
            *self.cost.get_or_insert(0.0) += money * count as f64;
        }
        plan.expected_calls.saturating_mul(count)
    }

    pub(super) fn conclude(&mut self, design: &Design, first: &Outline) {
        let noise = INSTANCE_VARIANCE / design.terms.sealed_pairs as f64;
        let variance = |seeds: usize| {
            ASSUMED_SPREAD.powi(2) + noise * (1.0 + design.terms.reuse() * seeds as f64)
        };
        let smallest_gain = |seeds| smallest_effect(seeds, design.kinds(), variance(seeds).sqrt());
        let (seeds, contrasts) = (design.seeds.len(), design.contrasts());
        self.smallest_gain = smallest_gain(seeds).filter(|least| *least <= 1.0);
        self.smallest_difference =
            smallest_effect(seeds, contrasts, (2.0 * variance(seeds)).sqrt())
                .filter(|least| contrasts > 0 && *least <= 1.0);
        let enough = (seeds..=1000)
            .find(|seeds| smallest_gain(*seeds).is_some_and(|least| least <= MODEST_GAIN));
        let advice = match enough {
            Some(enough) => format!("A gain of {MODEST_GAIN} would need about {enough} seeds."),
            None => {
                format!("On so few rows, no number of seeds would show a gain of {MODEST_GAIN}.")
            }
        };
        let paid_for = first.plan.expected_generations;
        let shortfall = format!("The budget pays for about {}.", counted(paid_for, "generation"));
        let notes = [
            (first.settings.searches() && paid_for < design.terms.budget.generations, &*shortfall),
            (enough != Some(seeds), &*advice),
            (
                design.terms.transfer_tasks.is_empty(),
                "Transfer will not be measured. Set a task aside with `transfer`.",
            ),
            (
                design.starts > 0 && !design.tests_recursion(),
                "Recursion will not be measured, as the first arm never rewrites its improver.",
            ),
            (
                design.tests_recursion() && misses_meta(&first.settings, &first.plan),
                "The runs may end before the improver is first rewritten, in generation 3. Raise \
                 `generations`, or the budget.",
            ),
        ];
        self.notes = notes.iter().filter(|note| note.0).map(|note| note.1.to_owned()).collect();
        self.notes.extend(first.plan.notes.iter().cloned());
    }
}
