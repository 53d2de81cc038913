use std::time::Duration;

use proptest::{option, prelude::*, test_runner::RngSeed};
use rase_core::{Budget, Cost, Level, Resource};
use rase_record::{GateRule, Plan, Settings};

use super::support::{PLAN_INPUTS, settings, setup};
use crate::{
    DEFAULT_GENERATIONS, PlanInputs, Preset, Progress, RowCounts, TooSmallBudget,
    flags_for_another_phase, generation_calls, plan,
    plan::cost::{LEVELLING_TRIALS, opening_trials},
};

fn plan_for(calls: u64, tokens: Option<u64>) -> Result<Plan, TooSmallBudget> {
    let budget = Budget { calls, tokens, ..settings().budget };
    plan(&Settings { budget, ..settings() }, &Preset::default(), PLAN_INPUTS)
}

prop_compose! {
    fn any_settings()(
        calls in prop_oneof![0u64..300, 300u64..6000],
        generations in 1u32..20,
        population in 1usize..9,
        debate_agents in 0usize..4,
        sealed_pairs in option::of(1usize..200),
        [meta, examples, is_greedy, has_level] in any::<[bool; 4]>(),
    ) -> Settings {
        Settings {
            budget: Budget::new(generations, calls),
            gate: if is_greedy { GateRule::Greedy } else { GateRule::Evidence },
            level: has_level.then_some(Level::Medium),
            population,
            debate_agents,
            sealed_pairs,
            meta,
            examples,
            ..settings()
        }
    }
}

prop_compose! {
    fn any_inputs()(
        rows in option::of((2usize..500, 0usize..300, 1usize..300)),
        has_transfer_tasks in any::<bool>(),
        protected_tasks in 0usize..2,
        models in 1u64..4,
    ) -> PlanInputs {
        let rows = rows.map(|(training, held_out, sealed)| {
            RowCounts { training, held_out, sealed, ..RowCounts::default() }
        });
        PlanInputs { rows, has_transfer_tasks, protected_tasks, models, ..PLAN_INPUTS }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_plan_never_exceeds_its_call_budget(settings in any_settings(), inputs in any_inputs()) {
        match plan(&settings, &Preset::default(), inputs) {
            Ok(plan) => {
                // `expected_calls` is capped at the budget, so the parts are added up here.
                let levelling = if settings.level.is_none() { LEVELLING_TRIALS } else { 0 };
                let opening = levelling + opening_trials(&plan) + plan.transfer_instances;
                let search = generation_calls(&plan);
                let calls = inputs.models + plan.calls_for(opening) + search + plan.proof_calls();
                prop_assert!(calls <= plan.expected_calls, "{calls} calls for {plan:?}");
                prop_assert!(plan.expected_calls <= settings.budget.calls);
                prop_assert!((1..=settings.budget.generations).contains(&plan.expected_generations));
            }
            Err(refusal) => {
                let budget = Budget { calls: refusal.least.parse().unwrap(), ..settings.budget };
                let raised = Settings { budget, ..settings };
                prop_assert!(plan(&raised, &Preset::default(), inputs).is_ok());
            }
        }
    }
}

#[test]
fn too_few_calls_are_refused_with_the_minimum() {
    // The minimum is a probe, 4 baseline trials, a proposal with its retry, 8 trials of the search and 10
    // sealed pairs.
    assert_eq!(
        plan_for(34, None).unwrap_err().to_string(),
        "--max-calls 34 cannot pay for one generation and a sealed test. Give at least 35"
    );
    assert_eq!(plan_for(35, None).unwrap().expected_calls, 35);
}

#[test]
fn too_few_tokens_are_refused_with_the_minimum() {
    let refusal = plan_for(1000, Some(3499)).unwrap_err();
    assert_eq!(refusal.resource, Resource::Tokens);
    assert_eq!(refusal.least, "3500");
    assert_eq!(plan_for(1000, Some(3500)).unwrap().expected_calls, 35);
}

#[test]
fn the_default_run_uses_its_budget_and_gives_the_proof_at_most_three_tenths() {
    let rows = |training, held_out, sealed| {
        Some(RowCounts { training, held_out, sealed, ..RowCounts::default() })
    };
    let budget = Budget { calls: 1500, generations: DEFAULT_GENERATIONS, ..settings().budget };
    for rows in [None, rows(240, 0, 160), rows(330, 0, 220), rows(3000, 750, 1250)] {
        let inputs = PlanInputs { rows, has_transfer_tasks: rows.is_none(), ..PLAN_INPUTS };
        let plan = plan(&Settings { budget, ..settings() }, &Preset::default(), inputs).unwrap();
        assert_eq!(plan.expected_calls, 1500);
        assert!(plan.proof_calls() <= 450, "{plan:?}");
    }
}

#[test]
fn another_phase_asks_for_exactly_the_budgets_that_fall_short() {
    // Another phase costs 16 calls for a generation and 124 for its tests, which doubles the total.
    let spent = Cost { calls: 140, prompt_tokens: 900, reply_tokens: 100 };
    let progress = Progress { generations: 2, spent, money: 1.0, elapsed: Duration::from_secs(30) };
    let flags = |budget| flags_for_another_phase(&setup().plan, budget, progress);
    let enough =
        Budget { tokens: Some(2000), seconds: Some(60.0), cost: Some(2.0), ..Budget::new(3, 280) };
    let short =
        Budget { tokens: Some(1999), seconds: Some(59.0), cost: Some(1.9), ..Budget::new(2, 279) };
    assert_eq!(flags(enough), [""; 0]);
    assert_eq!(
        flags(short),
        [
            "--generations 3",
            "--max-calls 280",
            "--max-tokens 2000",
            "--max-time 60s",
            "--max-cost 2.12"
        ]
    );
    assert_eq!(flags(Budget { calls: 279, ..enough }), ["--max-calls 280"]);
    assert_eq!(flags(Budget::new(3, 280)), [""; 0]);
}

#[test]
fn too_little_money_is_refused_with_an_amount_that_is_enough() {
    let plan_with = |cost: f64| {
        let budget = Budget { cost: Some(cost), ..settings().budget };
        let inputs = PlanInputs { money_per_call: 0.00101, ..PLAN_INPUTS };
        plan(&Settings { budget, ..settings() }, &Preset::default(), inputs)
    };
    let refusal = plan_with(0.03).unwrap_err();
    assert_eq!((refusal.resource, refusal.least.as_str()), (Resource::Cost, "0.037"));
    assert_eq!(plan_with(0.037).unwrap().expected_calls, 36);
}
