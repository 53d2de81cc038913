//! Builds what the solver is sent. The loop sends it, and the audit checks that it did.

use rase_core::{
    Artifact, Bank, Chat, Example, Instance, LabelledRow, Message, Speaker, Tool, ToolForm,
    episode::Turn,
};

use crate::Settings;

impl Settings {
    /// What the solver is sent for an instance that takes one answer.
    pub fn chat(&self, skill: &Artifact, instance: &Instance) -> Chat {
        if self.application_answers() {
            let row = instance.saved_row().to_string();
            let messages = vec![Message::system(&skill.text), Message::user(row)];
            return Chat { messages, tools: Vec::new() };
        }
        let mut shown = skill.with_text(&skill.text);
        shown
            .examples
            .retain(|example| !(self.machinery.solving.is_agent() && example.is_episode()));
        if let Some((retrieval, bank)) = skill.retrieval.zip(self.bank_of(skill)) {
            // The retrieved examples come last, so that a server can cache all that precedes them.
            let rows = bank.nearest(instance, retrieval.nearest).into_iter().rev();
            shown.examples.extend(rows.map(|row| bank.example(row)));
        }
        let Some(recorded) = instance.chat() else {
            return Chat { messages: self.messages(&shown, instance), tools: Vec::new() };
        };
        let mut chat = self.opening(&shown, instance, &recorded.tools);
        // A skill with a placeholder for the input takes the conversation there, as text.
        if !self.template.is_user_turn(&skill.text) {
            let is_system = |message: &&Message| message.role == Speaker::System;
            let (own_system, turns): (Vec<_>, Vec<_>) =
                recorded.messages.iter().partition(is_system);
            chat.messages[0]
                .content
                .extend(own_system.iter().map(|own| format!("\n\n{}", own.content)));
            chat.messages.pop();
            chat.messages.extend(turns.into_iter().cloned());
        }
        chat.in_form(self.form())
    }

    /// What the solver is sent after these `turns` of an episode of `task`.
    pub fn episode_chat(
        &self,
        skill: &Artifact,
        (task, instance): (&str, &Instance),
        tools: &[Tool],
        turns: &[Turn],
    ) -> Chat {
        let shown = Artifact { examples: episodes_for(skill, task, instance), ..skill.clone() };
        let mut chat = self.opening(&shown, instance, tools);
        turns.iter().for_each(|turn| chat.push_turn(turn));
        chat.in_form(self.form())
    }

    fn form(&self) -> ToolForm {
        self.tool_form.unwrap_or(ToolForm::Text)
    }

    fn messages(&self, skill: &Artifact, instance: &Instance) -> Vec<Message> {
        self.template.conversation(skill, self.fixed_system.as_deref(), instance)
    }

    /// The skill, its examples with their tool calls, and the instance's prompt.
    fn opening(&self, skill: &Artifact, instance: &Instance, tools: &[Tool]) -> Chat {
        let mut chat = Chat { messages: Vec::new(), tools: tools.to_vec() };
        for message in self.messages(skill, instance) {
            match message.role {
                Speaker::Assistant => chat.push_example(&message.content, self.form()),
                _ => chat.messages.push(message),
            }
        }
        chat
    }
}

/// The worked examples that an episode is shown. Those of other tasks call tools that it lacks.
fn episodes_for(skill: &Artifact, task: &str, instance: &Instance) -> Vec<Example> {
    let own = skill.examples.iter().filter(|example| example.task == task).cloned();
    let Some(count) = skill.nearest_episodes else { return own.collect() };
    let row = |Example { prompt, answer, .. }| LabelledRow { prompt, answer, group: None };
    let bank = Bank::new(task, own.map(row).collect());
    bank.nearest(instance, count).into_iter().rev().map(|row| bank.example(row)).collect()
}
