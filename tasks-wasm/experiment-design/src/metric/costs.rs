//! An owner's costs, composed from clauses.

use rase_sdk::{Level, Source};

pub const ITEMS: i64 = 100_000;
/// A fund for false alarms pays for this many.
const FUNDED_ALARMS: i64 = 6000;
/// How many times the dearer error costs the cheaper. They lie far apart, so that no one formula
/// suits most owners.
const RATIOS: [i64; 7] = [2, 3, 5, 8, 13, 21, 34];

/// One sentence of the prompt, and its part of the total cost.
struct Clause {
    sentence: String,
    term: String,
}

pub struct Costs {
    pub sentences: Vec<String>,
    /// A formula for the total.
    pub loss: String,
    /// Whether the detectors were tried on samples of different sizes.
    pub sizes_vary: bool,
}

/// The sizes from which each further clause takes its figures, so that each one matters.
struct Scale {
    miss: i64,
    alarm: i64,
    positives: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Review,
    Reward,
    Insurance,
    Agency,
    Fine,
    Vouchers,
}

impl Extra {
    const ALL: [Self; 6] =
        [Self::Review, Self::Reward, Self::Insurance, Self::Agency, Self::Fine, Self::Vouchers];

    fn has_threshold(self) -> bool {
        matches!(self, Self::Agency | Self::Fine | Self::Vouchers)
    }

    fn clause(self, source: &mut Source, &Scale { miss, alarm, positives }: &Scale) -> Clause {
        let (sentence, term) = match self {
            Self::Review => {
                let minutes = source.pick(&[5, 6, 10, 12, 15, 20]);
                let hourly = alarm * 60 / minutes;
                (
                    format!(
                        "Every flagged item takes an inspector {minutes} minutes, at {hourly} an hour."
                    ),
                    format!("+ {alarm}*(TP + FP)"),
                )
            }
            Self::Reward => {
                let reward = source.number(miss / 2..=miss);
                (format!("Each true catch earns a reward of {reward}."), format!("- {reward}*TP"))
            }
            Self::Insurance => {
                let premium = alarm / 2;
                (
                    format!("Every item that is not flagged has to be insured, for {premium}."),
                    format!("+ {premium}*(FN + TN)"),
                )
            }
            Self::Agency => {
                let capacity = positives + 4000;
                (
                    format!(
                        "The team can process {capacity} flagged items. An agency charges {alarm} for each further one."
                    ),
                    format!("+ {alarm}*max(0, TP + FP - {capacity})"),
                )
            }
            Self::Fine => {
                let (free, fine) = (2 * positives / 5, source.number(miss..=2 * miss));
                (
                    format!(
                        "The regulator overlooks the first {free} misses, and adds a fine of {fine} for each further one."
                    ),
                    format!("+ {fine}*max(0, FN - {free})"),
                )
            }
            Self::Vouchers => {
                let voucher = source.number(alarm..=2 * alarm);
                let fund = voucher * FUNDED_ALARMS;
                (
                    format!(
                        "Each false alarm also costs a voucher worth {voucher}, until {fund} has been spent on vouchers."
                    ),
                    format!("+ min({voucher}*FP, {fund})"),
                )
            }
        };
        Clause { sentence, term }
    }
}

impl Costs {
    pub fn draw(source: &mut Source, positives: i64) -> Self {
        let (unit, ratio) = (source.number(2..=20), source.pick(&RATIOS));
        let (miss, alarm) = match source.chance(0.75) {
            true => (unit * ratio, unit),
            false => (unit, unit * ratio.min(3)),
        };
        let extras = source.pick_several(&Extra::ALL, source.by_level(0, 2, 4));
        // A miss saves what a flag would have cost, and must still be the dearer.
        let saved =
            extras.iter().filter(|one| matches!(one, Extra::Review | Extra::Agency)).count();
        let mut clauses =
            vec![miss_clause(source, miss + saved as i64 * alarm), alarm_clause(source, alarm)];
        let scale = Scale { miss, alarm, positives };
        clauses.extend(extras.iter().map(|extra| extra.clause(source, &scale)));
        let terms = Vec::from_iter(clauses.iter().map(|clause| clause.term.as_str())).join(" ");
        let mut sentences = Vec::from_iter(clauses.into_iter().map(|clause| clause.sentence));
        source.shuffle(&mut sentences);
        let sizes_vary = !extras.is_empty() && !extras.iter().any(|extra| extra.has_threshold());
        let loss = if sizes_vary { format!("({terms}) / N") } else { terms };
        Self { sentences, loss, sizes_vary }
    }
}

fn miss_clause(source: &mut Source, cost: i64) -> Clause {
    let percent = source.pick(&[10, 20, 25, 50]);
    let sentence = match source.level != Level::Easy && source.chance(0.5) {
        true => format!(
            "Of the misses, {percent}% lead to a claim, and a claim costs {}.",
            cost * 100 / percent
        ),
        false => format!("Each miss (FN) costs {cost}."),
    };
    Clause { sentence, term: format!("{cost}*FN") }
}

/// At the hard level, the house rule doubles it.
fn alarm_clause(source: &mut Source, cost: i64) -> Clause {
    let sentence = match source.level != Level::Easy && source.chance(0.5) {
        true => format!(
            "One false alarm in four brings a complaint, which costs {} to settle.",
            4 * cost
        ),
        false => format!("Each false alarm (FP) costs {cost}."),
    };
    Clause { sentence, term: format!("+ {}*FP", source.by_level(1, 1, 2) * cost) }
}
