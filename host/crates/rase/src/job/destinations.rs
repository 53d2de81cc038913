//! Says which of the user's text goes to which server.

use rase_core::ModelRole;
use rase_engine::Models;
use rase_model::is_on_this_machine;
use rase_record::{Executor, Setup};

use crate::host::Host;

/// The roles whose models the run may call.
pub fn roles_in_use(Setup { settings, .. }: &Setup) -> Vec<ModelRole> {
    let is_used = |role: &ModelRole| match role {
        ModelRole::Solver => settings.machinery.solving.calls() > 0,
        ModelRole::Improver => settings.searches(),
        ModelRole::Judge => settings.has_judge(),
    };
    ModelRole::ALL.into_iter().filter(is_used).collect()
}

/// Reports each role that is on a server, unless one server on this machine has every role.
pub fn report(host: &Host, setup: &Setup, models: &Models) {
    let roles = roles_in_use(setup);
    let has_several = roles.iter().any(|&role| models.server_owner(role) != ModelRole::Solver);
    let describe = |&role: &ModelRole| {
        let origin = models.of(role).origin()?;
        let is_local = is_on_this_machine(&origin);
        let place = if is_local { "on this machine" } else { "off this machine" };
        (has_several || !is_local)
            .then(|| format!("to the {role} at {origin}, {place}: {}", what_is_sent(role, setup)))
    };
    roles.iter().filter_map(describe).for_each(|text| host.reporter().data_sent(&text));
}

fn what_is_sent(role: ModelRole, Setup { settings, data, .. }: &Setup) -> String {
    let items = if data.is_some() { "rows" } else { "instances" };
    match role {
        _ if settings.machinery.solving == Executor::Document => {
            "the document and its drafts, with --intent and --facts".to_owned()
        }
        ModelRole::Solver if settings.searches() => format!(
            "the inputs of training, validation and test {items}, and the targets of training {items}"
        ),
        ModelRole::Solver => format!("the inputs of the test {items}, and the skills' examples"),
        ModelRole::Improver => {
            format!(
                "training {items} with their targets and answers, and no validation or test ones"
            )
        }
        ModelRole::Judge if settings.judging.is_none() => {
            format!("the solver's answers to all {items} that are probed, test ones too")
        }
        ModelRole::Judge => {
            format!("all {items} that are scored, test ones too, with their targets")
        }
    }
}
