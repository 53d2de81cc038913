//! Reading the values of flags.

use std::{str::FromStr, time::Duration};

use rase_core::Level;

/// `None` is `auto`.
#[derive(Clone, Copy)]
pub struct LevelChoice(pub Option<Level>);

impl FromStr for LevelChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            _ if text.eq_ignore_ascii_case("auto") => Ok(Self(None)),
            level => level.map(Some).map(Self).or(Err("choose easy, medium, hard or auto")),
        }
    }
}

pub fn margin(text: &str) -> Result<f64, &'static str> {
    let is_usable = |value: &f64| (0.01..=0.5).contains(value);
    text.parse().ok().filter(is_usable).ok_or("give a number from 0.01 to 0.5")
}

pub fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=2.0).contains(value)).ok_or("give a number from 0 to 2")
}

pub fn alpha(text: &str) -> Result<f64, &'static str> {
    let is_usable = |value: &f64| *value > 0.0 && *value <= 0.5;
    text.parse().ok().filter(is_usable).ok_or("give a number above 0 and at most 0.5")
}

pub fn debate_agents(text: &str) -> Result<usize, String> {
    let most = rase_engine::most_debate_agents();
    text.parse()
        .ok()
        .filter(|&count| count <= most)
        .ok_or(format!("give a number from 0 to {most}"))
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| humantime::parse_duration(text).ok());
    parsed
        .filter(|time| !time.is_zero() && *time <= YEAR)
        .ok_or("give a time such as 90s, 30m or 2h")
}

/// Takes `5_000_000` and `5e6` too.
pub fn fuel(text: &str) -> Result<u64, &'static str> {
    const MOST: f64 = 1e18;
    let amount = text
        .replace(['_', ','], "")
        .parse::<f64>()
        .ok()
        .filter(|amount| (1.0..=MOST).contains(amount));
    amount.map(|amount| amount as u64).ok_or("give a number from 1 to 1e18")
}

/// A bare number is bytes. A 32-bit guest can address no more than 4 GiB.
pub fn size(text: &str) -> Result<usize, &'static str> {
    const MOST: f64 = (4u64 << 30) as f64;
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let unit = match unit {
        "" | "b" => Some(1.0),
        "k" | "kib" => Some(1024.0),
        "m" | "mib" => Some(1024f64.powi(2)),
        "g" | "gib" => Some(1024f64.powi(3)),
        "kb" => Some(1e3),
        "mb" => Some(1e6),
        "gb" => Some(1e9),
        _ => None,
    };
    let bytes = number.trim().parse::<f64>().ok().zip(unit).map(|(number, unit)| number * unit);
    let bytes = bytes.filter(|bytes| (1.0..=MOST).contains(bytes));
    bytes.map(|bytes| bytes as usize).ok_or("give a size such as 256MiB, of at most 4GiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_write_them() {
        for (text, bytes) in [
            ("256MiB", 256 << 20),
            ("1.5 gib", 3 << 29),
            ("64M", 64 << 20),
            ("2MB", 2_000_000),
            ("7", 7),
        ] {
            assert_eq!(size(text), Ok(bytes), "{text}");
        }
        assert!(
            ["", "0", "-1MiB", "5GiB", "MiB", "nan", "1é"].iter().all(|text| size(text).is_err())
        );
        assert_eq!([fuel("5e6"), fuel("5_000_000")], [Ok(5_000_000); 2]);
        assert_eq!([duration("90"), duration("1m 30s")], [Ok(Duration::from_secs(90)); 2]);
    }
}
