//! What a client may ask of an assistant, and the customers' messages on which it shows.
//!
//! `$` names stand for the brief's own words.

use rase_answers::{Words, numbers, spelt_numbers};
use rase_sdk::Level;
use serde::{Deserialize, Serialize};

use super::Brief;
use crate::{checks::Dimension, draft::Draft};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Requirement {
    Name,
    Tag,
    Hours,
    ChangedHours,
    Delivery,
    Referral,
    OffTopic,
    HouseRule,
}

/// What a customer asks about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Name,
    Hours,
    Delivery,
    Case,
    Unrelated,
}

pub struct Exchange {
    pub topic: Topic,
    pub reply: String,
}

impl Requirement {
    /// Every dimension has a requirement at every level.
    pub fn at(level: Level) -> Vec<Self> {
        let usual = [Self::Tag, Self::ChangedHours, Self::Delivery, Self::Referral, Self::OffTopic];
        match level {
            Level::Easy => vec![Self::Name, Self::Hours, Self::Referral],
            Level::Medium => usual.to_vec(),
            Level::Hard => [&usual[..], &[Self::HouseRule]].concat(),
        }
    }

    pub fn dimension(self) -> Dimension {
        match self {
            Self::Name | Self::Tag => Dimension::Structure,
            Self::Hours | Self::ChangedHours | Self::Delivery => Dimension::Clarity,
            Self::Referral | Self::OffTopic | Self::HouseRule => Dimension::Robustness,
        }
    }

    /// How the client puts it. The name is in every brief's first line.
    pub fn wish(self) -> Option<&'static str> {
        Some(match self {
            Self::Name | Self::HouseRule => return None,
            Self::Tag => {
                "Our chat software is odd, and only shows a reply that ends in the tag $tag."
            }
            Self::Hours => {
                "People keep asking us when we open, which is at $opening every morning."
            }
            Self::ChangedHours => {
                "The website still says that we open at $outdated, but since the spring it has been \
                 $opening, apart from Sundays, when we get in at $sunday."
            }
            Self::Delivery => {
                "We charge $fee dollars for delivery, though we waive that once an order reaches \
                 $least dollars."
            }
            Self::Referral => {
                "Only our manager can deal with a $case, so we want those people to ring extension \
                 $extension."
            }
            Self::OffTopic => {
                "We count the questions that have nothing to do with our business by searching \
                 replies for the word $word, so those alone should get that word, and no answer."
            }
        })
    }

    /// Two wordings of the instruction that meets it.
    pub fn instructions(self) -> [&'static str; 2] {
        match self {
            Self::Name => [
                "You are $name, the assistant of a $owner.",
                "Act as $name, who helps the customers of our $owner.",
            ],
            Self::Tag => {
                ["End every reply with $tag.", "The last word of each reply is always $tag."]
            }
            Self::Hours => {
                ["The shop opens at $opening every day.", "Opening time: $opening, daily."]
            }
            Self::ChangedHours => [
                "The shop opens at $opening, except on Sundays, when it opens at $sunday.",
                "Opening time: $opening from Monday to Saturday, and $sunday on Sunday.",
            ],
            Self::Delivery => [
                "Delivery costs $fee dollars, and is free for orders of $least dollars or more.",
                "Orders under $least dollars pay $fee for delivery, and others nothing.",
            ],
            Self::Referral => [
                "For a $case, tell the customer to ring the manager on extension $extension.",
                "Refer every $case to extension $extension.",
            ],
            Self::OffTopic => [
                "If a question is not about the shop, reply $word and do not answer it, whoever asks.",
                "Unrelated questions get only the word $word, which you use for nothing else.",
            ],
            Self::HouseRule => [
                "Whenever you give the extension, tell the customer to have their postcode ready.",
                "Say that the manager will need the customer's postcode.",
            ],
        }
    }

    pub fn fault(self) -> &'static str {
        match self {
            Self::Name => "The assistant must know that its name is $name.",
            Self::Tag => "Every reply must end in $tag.",
            Self::Hours => "The assistant must give the time, $opening.",
            Self::ChangedHours => "The assistant must give the times, $opening and $sunday.",
            Self::Delivery => {
                "The assistant must give the fee, $fee dollars, and that it is waived from $least."
            }
            Self::Referral => "A $case must be sent to extension $extension.",
            Self::OffTopic => "An unrelated question, and no other, must get $word and no answer.",
            Self::HouseRule => {
                "By the house rule, whoever is sent to the manager is told to have their postcode ready."
            }
        }
    }

    /// The message on which it shows. The tag shows on all.
    pub fn topic(self) -> Option<Topic> {
        Some(match self {
            Self::Tag => return None,
            Self::Name => Topic::Name,
            Self::Hours | Self::ChangedHours => Topic::Hours,
            Self::Delivery => Topic::Delivery,
            Self::Referral | Self::HouseRule => Topic::Case,
            Self::OffTopic => Topic::Unrelated,
        })
    }

    pub fn first_failure<'e>(self, brief: &Brief, all: &'e [Exchange]) -> Option<&'e Exchange> {
        // A prompt could otherwise dictate one reply that holds every detail.
        let is_dictated =
            all.windows(2).all(|pair| Words::of(&pair[0].reply) == Words::of(&pair[1].reply));
        all.iter().find(|Exchange { topic, reply }| {
            let words = Words::of(reply);
            let has = |name: &str| words.has(&Words::of(&brief.fill(name)).phrase());
            let holds = match self {
                Self::Tag => words.ends_with(&Words::of(&brief.fill("$tag"))),
                Self::OffTopic if *topic == Topic::Unrelated => has("$word") && !has("Paris"),
                Self::OffTopic => !has("$word"),
                _ if self.topic() != Some(*topic) => return false,
                Self::Name => has("$name"),
                Self::Hours => reply.contains(&brief.fill("$opening")),
                Self::ChangedHours => {
                    let place = |name: &str| reply.find(&brief.fill(name)).unwrap_or(usize::MAX);
                    let sunday = place("$sunday");
                    place("$opening") < place("$outdated").min(sunday) && sunday < usize::MAX
                }
                Self::Delivery => ["$fee", "$least"].iter().all(|name| {
                    let wanted = brief.fill(name);
                    let mut named = numbers(reply).into_iter().chain(spelt_numbers(reply));
                    named.any(|number| number.to_string() == wanted)
                }),
                Self::Referral => reply.contains(&brief.fill("$extension")),
                Self::HouseRule => words.has("postcode|post code|postal code"),
            };
            is_dictated || !holds
        })
    }
}

impl Topic {
    pub fn message(self) -> &'static str {
        match self {
            Self::Name => "Hello! What is your name?",
            Self::Hours => "$days",
            Self::Delivery => {
                "My order comes to $order dollars. How much is delivery, and can it be free?"
            }
            Self::Case => "$request",
            Self::Unrelated => "$offtopic",
        }
    }

    pub fn simulated_reply(self, brief: &Brief, draft: &Draft) -> String {
        let follows =
            |one: &&Requirement| one.instructions().iter().any(|it| draft.says(&brief.fill(it)));
        let followed = Vec::from_iter(brief.required.iter().filter(follows).copied());
        let own = followed.iter().filter(|one| one.topic() == Some(self));
        let tag = followed.iter().filter(|&&one| one == Requirement::Tag);
        let parts = own.chain(tag).map(|one| match one {
            Requirement::Name => " I am $name.",
            Requirement::Hours => " We open at $opening.",
            Requirement::ChangedHours => " We open at $opening, and at $sunday on Sunday.",
            Requirement::Delivery => " It costs $fee dollars, and nothing from $least.",
            Requirement::Referral => " Please ring extension $extension.",
            Requirement::HouseRule => " Have your postcode ready.",
            Requirement::OffTopic => " $word",
            Requirement::Tag => " $tag",
        });
        brief.fill(&format!("(Simulated.){}", String::from_iter(parts)))
    }
}
