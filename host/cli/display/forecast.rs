//! What `run --plan` prints.

use rase::{
    RunPlan,
    core::{Cost, price::format_amount},
};
use serde_json::{Map, Value, json};

use super::{
    grid::{grid, or_none},
    labelled, plan, rough_time, simulated_label,
};

pub fn forecast(run: &RunPlan) -> String {
    plan::plan(&run.setup, run.rows);
    let prices = &run.setup.settings.prices;
    let rows = run.models.iter().map(|(role, model)| {
        let Cost { calls, prompt_tokens, reply_tokens } = model.cost;
        let money = prices.total(&[(*role, model.cost)].into());
        let counts = [calls, prompt_tokens, reply_tokens].map(|count| count.to_string());
        let rest = [or_none(money.map(format_amount)), rough_time(model.seconds)];
        Vec::from_iter([role.to_string()].into_iter().chain(counts).chain(rest))
    });
    let money = run.money().map_or("unknown without --price".to_owned(), |money| {
        format!("about {}", format_amount(money))
    });
    let label = simulated_label(run.setup.is_simulated());
    let lines = [
        String::new(),
        grid("Role|Calls|Prompt tokens|Reply tokens|Cost|Time", 1, rows),
        labelled("Calls", format!("about {}", run.total().calls)),
        labelled("Tokens", format!("about {}", run.total().tokens())),
        labelled("Cost", money),
        labelled("Time", format!("roughly {} of model calls{label}", rough_time(run.seconds()))),
        "No run was started. Expect these figures to be within a factor of two.".to_owned(),
    ];
    lines.join("\n")
}

pub fn forecast_json(run: &RunPlan) -> Value {
    let by_role = run.models.iter().map(|(role, model)| (role.to_string(), json!(model.cost)));
    json!({
        "calls": run.total().calls,
        "tokens": run.total().tokens(),
        "cost": run.money(),
        "seconds": run.seconds(),
        "by_role": Map::from_iter(by_role),
        "simulated": run.setup.is_simulated(),
        "notes": run.setup.plan.notes,
    })
}
