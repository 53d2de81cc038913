//! Parses the arguments of a call, as models write them: in Python's syntax or in JSON's.

use serde_json::{Map, Value};

/// The text between two of these is taken as it stands, so code needs no escapes.
pub(crate) const LONG_QUOTE: &str = "\"\"\"";
const MAX_DEPTH: usize = 32;

pub(crate) fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

pub(crate) struct Argument {
    /// A positional argument has no name.
    pub name: Option<String>,
    pub value: Value,
}

/// Parses what follows a call's opening bracket. Returns the arguments, and the text after the call.
pub(crate) fn parse(text: &str) -> Option<(Vec<Argument>, &str)> {
    let mut parser = Parser { rest: text, depth: 0 };
    let arguments = parser.items(")")?;
    Some((arguments, parser.rest))
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn items(&mut self, closer: &str) -> Option<Vec<Argument>> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(Argument { name: self.name(), value: self.value()? });
            if !self.eat(",") && !self.rest.starts_with(closer) {
                return None;
            }
        }
        self.depth -= 1;
        Some(items)
    }

    /// Takes a name and its `=` or `:`, if they come next.
    fn name(&mut self) -> Option<String> {
        let mut ahead = Parser { ..*self };
        let is_quoted = ahead.rest.starts_with(['"', '\'']);
        let name = if is_quoted {
            ahead.string()?
        } else {
            let rest = ahead.rest.trim_start_matches(is_name_part);
            let name = &ahead.rest[..ahead.rest.len() - rest.len()];
            ahead.rest = rest;
            Some(name).filter(|name| !name.is_empty())?.to_owned()
        };
        // A bare value such as 12:30 or a URL has no space after its colon.
        let has_sign = ahead.eat("=") || ahead.eat(if is_quoted { ":" } else { ": " });
        has_sign.then(|| {
            self.rest = ahead.rest;
            name
        })
    }

    fn value(&mut self) -> Option<Value> {
        let values = |items: Vec<Argument>| items.into_iter().map(|item| item.value).collect();
        if self.eat("[") {
            self.items("]").map(values)
        } else if self.eat("(") {
            self.items(")").map(values)
        } else if self.eat("{") {
            let members = self.items("}")?.into_iter().map(|item| Some((item.name?, item.value)));
            members.collect::<Option<Map<_, _>>>().map(Value::Object)
        } else if self.rest.starts_with(['"', '\'']) {
            self.string().map(Value::String)
        } else {
            self.bare_value()
        }
    }

    fn bare_value(&mut self) -> Option<Value> {
        let (word, rest) = self.rest.split_at(self.rest.find([',', ')', ']', '}', '\n'])?);
        self.rest = rest;
        Some(match word.trim_end() {
            "" => return None,
            "True" => true.into(),
            "False" => false.into(),
            "None" => Value::Null,
            word => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
        })
    }

    fn string(&mut self) -> Option<String> {
        for quote in [LONG_QUOTE, "'''"] {
            if let Some(inside) = self.rest.strip_prefix(quote) {
                // Code may hold a docstring, so a quote ends the text only if the argument ends too.
                let is_last = |at: &usize| {
                    inside[at + quote.len()..].trim_start().starts_with([')', ',', ']', '}'])
                };
                let end = inside.match_indices(quote).map(|(at, _)| at).find(is_last)?;
                self.rest = &inside[end + quote.len()..];
                return Some(inside[..end].to_owned());
            }
        }
        let mut json = serde_json::Deserializer::from_str(self.rest).into_iter();
        match json.next()? {
            Ok(text) => {
                self.rest = &self.rest[json.byte_offset()..];
                Some(text)
            }
            Err(_) => self.python_string(),
        }
    }

    /// Reads a string that JSON refuses: one with single quotes, a line break or an unknown escape.
    fn python_string(&mut self) -> Option<String> {
        let mut characters = self.rest.chars();
        let (quote, mut text) = (characters.next()?, String::new());
        loop {
            match characters.next()? {
                '\\' => match characters.next()? {
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    escaped @ ('\\' | '\'' | '"') => text.push(escaped),
                    other => text.extend(['\\', other]),
                },
                character if character == quote => break,
                character => text.push(character),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }
}
