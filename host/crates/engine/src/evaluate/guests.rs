//! The untrusted code that stands between the loop and the model.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use rase_core::{
    Artifact, Digest, Fault, Finish, Instance, Reply,
    guest::{ImproverModule, PythonRuntime, SkillModule, Step, Transcript},
};
use rase_record::{Executor, Settings};
use serde_json::json;

use crate::calls::guests::replay;

/// The maximum size of an answer, in bytes. A longer one would bloat the journal, and could break
/// an evaluator.
const MAX_ANSWER_LEN: usize = 256 << 10;

/// The run's guests. Each is present if the run's [`Pipeline`](rase_record::Pipeline) needs it.
#[derive(Clone, Default)]
pub struct Guests {
    pub improver: Option<Arc<dyn ImproverModule>>,
    pub skill: Option<Arc<dyn SkillModule>>,
    pub python: Option<Arc<dyn PythonRuntime>>,
}

type Answering = Box<dyn Fn(Transcript) -> BoxFuture<'static, Step<String>> + Send + Sync>;

impl Guests {
    /// Prepares the skill module or the harness for one instance. It gets the prompt, never the
    /// key.
    pub(crate) fn answering(
        &self,
        settings: &Settings,
        artifact: &Artifact,
        instance: &Instance,
    ) -> Answering {
        let (text, prompt) = (artifact.text.clone(), instance.prompt.clone());
        if let Executor::Module { .. } = settings.machinery.solving {
            let module = self.skill.clone().expect("the run has its skill module");
            let captured = (module, text, prompt, settings.chat(artifact, instance).messages);
            return Box::new(move |transcript| {
                let (module, skill, prompt, conversation) = captured.clone();
                async move { module.solve(&skill, &prompt, &conversation, transcript).await }
                    .map(|step| check_answer(step, Ok))
                    .boxed()
            });
        }
        let python = self.python.clone().expect("a run with a harness has Python");
        let captured = (python, text, json!([prompt]).to_string());
        let as_text = |data: String| {
            let no_text = |_| Fault::Invalid("something other than a str".to_owned());
            serde_json::from_str(&data).map_err(no_text)
        };
        Box::new(move |transcript| {
            let (python, source, arguments) = captured.clone();
            async move { python.call(&source, "solve", &arguments, transcript).await }
                .map(move |step| check_answer(step, as_text))
                .boxed()
        })
    }

    /// Recomputes an answer from recorded `exchanges`, each the hash of a request's chat and
    /// its reply. Returns `None` if the guest asks anything else.
    pub fn answer_again(
        &self,
        settings: &Settings,
        artifact: &Artifact,
        instance: &Instance,
        exchanges: Vec<(Digest, Reply)>,
    ) -> impl Future<Output = Option<Reply>> + Send + use<> {
        let run = self.answering(settings, artifact, instance);
        replay(run, settings.machinery.solving.calls(), exchanges).map(|ended| ended.map(as_reply))
    }
}

pub(crate) fn as_reply(ended: Result<String, String>) -> Reply {
    match ended {
        Ok(answer) => Reply::unpaid(answer, Finish::Complete),
        Err(cause) => Reply::unpaid(cause, Finish::Failed),
    }
}

fn check_answer(step: Step<String>, read: fn(String) -> Result<String, Fault>) -> Step<String> {
    match step {
        Step::Ended(Ok(data)) if data.len() > MAX_ANSWER_LEN => {
            Step::Ended(Err(Fault::Invalid("an answer of over 256 KiB".to_owned())))
        }
        Step::Ended(ended) => Step::Ended(ended.and_then(read)),
        asks => asks,
    }
}
