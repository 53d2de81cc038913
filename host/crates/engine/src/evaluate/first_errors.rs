//! Notices when the user's own code has failed on every trial of a run so far.

use rase_core::{Finish, Judgement, Trial};

use crate::error::RunError;

#[derive(Default)]
pub(crate) struct FirstErrors {
    count: usize,
    first: Option<String>,
    has_any_worked: bool,
}

impl FirstErrors {
    /// A trial that gave no answer counts only if an application ran it. A harness is the search's
    /// to repair.
    pub fn add(&mut self, trial: &Trial, is_application: bool) {
        let error = match &trial.judgement {
            Judgement::Broken(cause) => cause,
            _ if is_application && trial.finish == Finish::Failed => &trial.answer,
            _ => {
                self.has_any_worked = true;
                return;
            }
        };
        self.count += 1;
        self.first.get_or_insert_with(|| error.clone());
    }

    pub fn check(&self) -> Result<(), RunError> {
        match self.first.clone().filter(|_| !self.has_any_worked) {
            Some(first) => Err(RunError::OwnCode { trials: self.count, first }),
            None => Ok(()),
        }
    }
}
