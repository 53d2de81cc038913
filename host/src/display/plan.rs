//! What a run says before it starts.

use std::path::Path;

use rase_engine::RowCounts;
use rase_record::{FrozenTask, Setup};

use super::{counted, field};

pub fn plan(setup: &Setup, rows: Option<RowCounts>, folder: &Path) {
    let ids =
        |tasks: &[FrozenTask]| tasks.iter().map(|t| t.id.as_str()).collect::<Vec<_>>().join(", ");
    let Setup { plan, settings, .. } = setup;
    field("Model", &setup.model);
    if setup.improver_model != setup.model {
        field("Improver", &setup.improver_model);
    }
    if let Some((data, RowCounts { training, held_out, sealed })) = setup.data.as_ref().zip(rows) {
        let (input, target) = (&data.input_field, &data.target_field);
        field("Data", format!("{}, {} rows, `{input}` to `{target}`", data.file_name, data.rows));
        field("Splits", format!("{training} training, {held_out} held out, {sealed} sealed"));
        field("Scorer", ids(&setup.tasks));
    } else {
        let suite = setup.suite.as_ref().map(|name| format!("suite {name}, ")).unwrap_or_default();
        field("Tasks", format!("{} ({suite}level {})", ids(&setup.tasks), settings.level));
    }
    if plan.transfer_instances > 0 {
        field("Transfer", ids(&setup.transfer_tasks));
    }
    let generations = counted(plan.expected_generations, "generation");
    let (calls, gate, sealed) = (plan.expected_calls, 2 * plan.gate_pairs, 2 * plan.sealed_pairs);
    field("Calls", format!("about {calls}: {generations}, {gate} for the gate, {sealed} sealed"));
    for note in &plan.notes {
        field("Note", note);
    }
    field("Folder", folder.display());
}
