//! Times, sizes and large counts, as people write them in flags and TOML files.

use std::time::Duration;

/// Parses a duration of at most a year. A bare number is in seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| humantime::parse_duration(text).ok());
    parsed
        .filter(|time| !time.is_zero() && *time <= YEAR)
        .ok_or("give a time such as 90s, 30m or 2h")
}

/// Parses an amount of fuel, such as `5000000`, `5_000_000` or `5e6`.
pub fn fuel(text: &str) -> Result<u64, &'static str> {
    const MAX: f64 = 1e18;
    let amount = text
        .replace(['_', ','], "")
        .parse::<f64>()
        .ok()
        .filter(|amount| (1.0..=MAX).contains(amount));
    amount.map(|amount| amount as u64).ok_or("give a number from 1 to 1e18")
}

/// Parses a size. A bare number is in bytes. The maximum is 4 GiB, all that a 32-bit guest can
/// address.
pub fn size(text: &str) -> Result<usize, &'static str> {
    const MAX: f64 = (4u64 << 30) as f64;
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
    let bytes = bytes.filter(|bytes| (1.0..=MAX).contains(bytes));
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
