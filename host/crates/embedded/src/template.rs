//! Renders a conversation with a model's own chat template.

use anyhow::{Context, Result};
use minijinja::{Environment, Error, ErrorKind, context};
use rase_core::Message;

/// Templates that state today's date get this one, so that a prompt is the same on every day.
const DATE: jiff::civil::Date = jiff::civil::date(2024, 7, 26);

pub(crate) struct ChatTemplate(Environment<'static>);

impl ChatTemplate {
    pub fn new(source: &str, bos_token: String, eos_token: String) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidOperation, message);
        let mut templates = Environment::new();
        templates.set_trim_blocks(true);
        templates.set_lstrip_blocks(true);
        templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        templates.add_function("raise_exception", move |message: String| {
            Err::<String, _>(invalid(message))
        });
        templates.add_function("strftime_now", move |format: String| {
            jiff::fmt::strtime::format(format, DATE.at(0, 0, 0, 0))
                .map_err(|error| invalid(error.to_string()))
        });
        templates.add_global("bos_token", bos_token);
        templates.add_global("eos_token", eos_token);
        templates
            .add_template_owned("chat", without_training_tags(source))
            .context("its chat template")?;
        Ok(Self(templates))
    }

    pub fn render(&self, messages: &[Message], think: bool) -> Result<String> {
        // Granite's template has its own word for thinking.
        let values = context! { messages, add_generation_prompt => true, enable_thinking => think, thinking => think };
        Ok(self.0.get_template("chat")?.render(values)?)
    }

    /// Whether a system message reaches the prompt. Some templates refuse one, and some drop it.
    pub fn has_system_role(&self) -> bool {
        const TEXT: &str = "Answer in limericks.";
        let prompt = self.render(&[Message::system(TEXT), Message::user("Hello.")], false);
        prompt.is_ok_and(|prompt| prompt.contains(TEXT))
    }
}

/// `transformers` has a tag that marks the assistant's text for training, and writes it unchanged.
fn without_training_tags(source: &str) -> String {
    let mut source = source.to_owned();
    for open in ["{% ", "{%- "] {
        for (tag, plain) in [("generation ", "if true "), ("endgeneration ", "endif ")] {
            source = source.replace(&format!("{open}{tag}"), &format!("{open}{plain}"));
        }
    }
    source
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(source: &str) -> ChatTemplate {
        ChatTemplate::new(source, String::new(), String::new()).unwrap()
    }

    #[test]
    fn the_extensions_of_transformers_are_understood() {
        let source = "{% generation %}{{ strftime_now('%d %B %Y') }}{%- endgeneration -%} .";
        assert_eq!(template(source).render(&[], false).unwrap(), "26 July 2024.");
    }

    #[test]
    fn a_template_that_refuses_or_drops_the_system_text_has_no_system_role() {
        let has_role = |body: &str| {
            template(&format!("{{% for m in messages %}}{body}{{% endfor %}}")).has_system_role()
        };
        assert!(has_role("{{ m.content }}"));
        assert!(!has_role("{{ m.content if m.role != 'system' }}"));
        assert!(!has_role("{{ raise_exception('No.') if m.role == 'system' else m.content }}"));
    }
}
