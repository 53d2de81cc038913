use std::time::Duration;

use proptest::{option, prelude::*, test_runner::RngSeed};
use rase_core::{Budget, Cost, Level, Resource};
use rase_record::{GateRule, Plan, Settings};

use super::support::{PLAN_INPUTS, settings, setup};
use crate::{
    DEFAULT_GENERATIONS, PlanInputs, Preset, RowCounts, TooSmallBudget, flags_for_another_phase,
    generation_calls, plan,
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
            budget: Budget { calls, generations, tokens: None, seconds: None },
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
                let budget = Budget { calls: refusal.least, ..settings.budget };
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
    assert_eq!(refusal.least, 3500);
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
    let flags =
        |budget| flags_for_another_phase(&setup().plan, budget, 2, spent, Duration::from_secs(30));
    let enough = Budget { generations: 3, calls: 280, tokens: Some(2000), seconds: Some(60.0) };
    let short = Budget { generations: 2, calls: 279, tokens: Some(1999), seconds: Some(59.0) };
    assert_eq!(flags(enough), [""; 0]);
    assert_eq!(
        flags(short),
        ["--generations 3", "--max-calls 280", "--max-tokens 2000", "--max-time 60s"]
    );
    assert_eq!(flags(Budget { calls: 279, ..enough }), ["--max-calls 280"]);
    assert_eq!(flags(Budget { tokens: None, seconds: None, ..enough }), [""; 0]);
}
