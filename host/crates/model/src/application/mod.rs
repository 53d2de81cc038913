//! The user's own program, which answers rows with given prompts, or scores answers, or both.
//! `docs/applications.md` describes the protocol.

mod connection;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use rase_core::{Call, ModelIdentity, application::ApplicationReply, parts, text::clip};
use serde_json::{Value, json};
use tokio::sync::watch;

use self::connection::Connection;
use crate::{Backend, DEFAULT_CONTEXT, Delivery, ModelError};

/// In place of a command, this stands for the process that started the host.
pub const PARENT: &str = "-";
const DEFAULT_CONCURRENCY: usize = 4;
const MAX_ERRORS_SHOWN: usize = 3;
const MAX_SHOWN_ERROR_LEN: usize = 6000;

/// Shows the user a text from the application.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Application {
    command: String,
    deadline: Duration,
    notify: Notify,
    identity: ModelIdentity,
    /// It is opened by the first request, so that planning a run starts no process.
    connection: OnceLock<Result<Connection, String>>,
    /// The last line of each error that the user has been shown.
    shown_errors: Mutex<HashSet<String>>,
    scoring_failure: watch::Sender<Option<String>>,
}

impl Application {
    /// `command` is for the shell, or is [`PARENT`]. Each request must be answered by `deadline`.
    pub fn new(command: &str, deadline: Duration, notify: Notify) -> Self {
        let identity = ModelIdentity {
            backend: "application".to_owned(),
            name: "application".to_owned(),
            digest: None,
            context: DEFAULT_CONTEXT,
            simulated: false,
        };
        Self {
            command: command.to_owned(),
            deadline,
            notify,
            identity,
            connection: OnceLock::new(),
            shown_errors: Mutex::default(),
            scoring_failure: watch::Sender::new(None),
        }
    }

    /// Has the application score an `output`. If it cannot be reached, this never returns, so that
    /// no trial is recorded. The caller must stop the work on [`Self::scoring_failure`].
    pub async fn score(&self, row: &Value, output: &str) -> ApplicationReply {
        match self.ask(json!({ "type": "score", "row": row, "output": output })).await {
            Ok(reply) => reply,
            Err(cause) => {
                self.scoring_failure.send_replace(Some(cause));
                std::future::pending().await
            }
        }
    }

    pub async fn scoring_failure(&self) -> ModelError {
        let mut failures = self.scoring_failure.subscribe();
        let cause = failures.wait_for(Option::is_some).await.expect("`self` holds the sender");
        ModelError::Fatal(cause.clone().unwrap_or_default())
    }

    async fn ask(&self, request: Value) -> Result<ApplicationReply, String> {
        let open = || Connection::open(&self.command, self.notify.clone());
        let connection = self.connection.get_or_init(open).as_ref().map_err(String::clone)?;
        let reply = tokio::time::timeout(self.deadline, connection.exchange(request)).await;
        let reply = reply.map_err(|_| {
            let cause = format!("the application gave no reply in {:?}", self.deadline);
            match self.command == PARENT {
                true => format!("{cause}. Raise --request-timeout"),
                false => format!(
                    "{cause}. It must flush each reply as one line, with the request's `id`. If it \
                     is only slow, raise --request-timeout"
                ),
            }
        })??;
        let reply: ApplicationReply = serde_json::from_value(reply).map_err(|error| {
            format!("the application's reply cannot be read. See docs/applications.md:\n{error}")
        })?;
        reply.error.iter().for_each(|error| self.show_if_new(error));
        Ok(reply)
    }

    fn show_if_new(&self, error: &str) {
        let mut shown = self.shown_errors.lock().expect("nothing panics under this lock");
        let last_line = error.trim_end().lines().next_back().unwrap_or_default();
        if shown.len() < MAX_ERRORS_SHOWN && shown.insert(last_line.to_owned()) {
            let error = clip(error.trim_end(), MAX_SHOWN_ERROR_LEN);
            (self.notify)(&format!("Your code failed on a row:\n{error}"));
        }
    }
}

#[async_trait]
impl Backend for Application {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn concurrency(&self) -> usize {
        DEFAULT_CONCURRENCY
    }

    /// The call's two turns are the prompts and the row.
    async fn complete(&self, call: &Call, _: u32) -> Result<Delivery, ModelError> {
        let [prompts, row] = &call.request.messages[..] else {
            return Err(ModelError::Fatal("an application takes only trials".to_owned()));
        };
        let row: Value = serde_json::from_str(&row.content).unwrap_or_default();
        let request =
            json!({ "type": "trial", "prompts": parts::to_json(&prompts.content), "row": row });
        Ok(self.ask(request).await.map_err(ModelError::Fatal)?.to_recorded().into())
    }
}
