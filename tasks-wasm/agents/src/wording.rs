//! The templates of requests. Instances of one template and one situation form a group, so a test
//! never has a request that training had with other names and numbers.

use rase_sdk::{Instance, Source};

const OPENINGS: [&str; 8] = [
    "Hello.",
    "Hi there.",
    "Good morning.",
    "Good afternoon.",
    "I need a hand.",
    "Sorry to trouble you.",
    "One quick thing.",
    "I hope you can help.",
];
const CLOSINGS: [&str; 6] =
    ["Thanks,", "Thank you,", "Many thanks,", "Regards,", "Best wishes,", "Cheers,"];
const NAMES: [&str; 12] =
    ["Ada", "Bo", "Chen", "Dara", "Eli", "Femi", "Gus", "Hana", "Ivo", "Jun", "Kai", "Lena"];

pub struct Request {
    pub text: String,
    template: String,
}

impl Request {
    /// Draws a request whose middle is one of `forms`, with `subject` in place of its `*`.
    pub fn draw(source: &mut Source, forms: &[&str], subject: &str) -> Self {
        let [opening, form, closing] =
            [OPENINGS.len(), forms.len(), CLOSINGS.len()].map(|length| source.index(length));
        let (middle, name) = (forms[form].replace('*', subject), source.pick(&NAMES));
        Self {
            text: format!("\"{} {middle} {} {name}\"", OPENINGS[opening], CLOSINGS[closing]),
            template: format!("{opening}-{form}-{closing}"),
        }
    }

    /// `situation` names what the rules see in the instance.
    pub fn instance<State>(
        &self,
        situation: &str,
        prompt: String,
        start: State,
    ) -> Instance<State> {
        let group = Some(format!("{situation}-{}", self.template));
        Instance { group, ..Instance::new(prompt, start) }
    }
}
