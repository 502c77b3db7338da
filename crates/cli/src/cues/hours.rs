//! Opening hours, as in `Mon-Fri 09:00-17:00`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MINUTES_PER_DAY: u32 = 24 * 60;

/// When a show plays. Without any period, it always does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hours(pub(super) Vec<Period>);

/// A time of day on some days of the week.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Period {
    /// The days on which it begins, from Monday.
    days: [bool; 7],
    /// The minutes from midnight to its beginning.
    start: u32,
    /// How many minutes it lasts, which may lead into the next day.
    minutes: u32,
}

impl Hours {
    /// `weekday` counts from Monday as 0, and `minute` from midnight.
    pub fn include(&self, weekday: usize, minute: u32) -> bool {
        let includes = |period: &Period| {
            let span = period.start..period.start + period.minutes;
            period.days[weekday] && span.contains(&minute)
                || period.days[(weekday + 6) % 7] && span.contains(&(minute + MINUTES_PER_DAY))
        };
        self.0.is_empty() || self.0.iter().any(includes)
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "expected hours such as \"09:00-17:00\", \"Mon-Fri 09:00-17:00\" or \"Sat,Sun 10:00-14:00\"";
        // Word processors put dashes in place of hyphens.
        let text = text.to_lowercase().replace(['–', '—'], "-");
        let (days, times) = text.split_at(text.find(|letter: char| letter.is_ascii_digit()).ok_or(EXPECTED)?);
        let (start, end) = times.split_once('-').ok_or(EXPECTED)?;
        let start = parse_time(start).filter(|&start| start < MINUTES_PER_DAY).ok_or(EXPECTED)?;
        let end = parse_time(end).ok_or(EXPECTED)?;
        if start == end {
            return Err("these hours end as they begin; a whole day is \"00:00-24:00\"");
        }
        let minutes = if end > start { end - start } else { end + MINUTES_PER_DAY - start };
        Ok(Self { days: parse_days(days).ok_or(EXPECTED)?, start, minutes })
    }
}

/// Returns the minutes from midnight. Minutes must be given, since `9-5` could end in the morning or in the afternoon.
fn parse_time(text: &str) -> Option<u32> {
    let (hour, minute) = text.trim().split_once([':', '.'])?;
    let hour = hour.parse::<u8>().ok()?;
    let minute = minute.parse::<u8>().ok().filter(|&number| number < 60 && minute.len() == 2)?;
    Some(u32::from(hour) * 60 + u32::from(minute)).filter(|&minutes| minutes <= MINUTES_PER_DAY)
}

fn parse_days(text: &str) -> Option<[bool; 7]> {
    if text.trim().is_empty() {
        return Some([true; 7]);
    }
    let day = |name: &str| DAYS.iter().position(|day| name.trim().len() >= 2 && day.starts_with(name.trim()));
    let mut days = [false; 7];
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first = day(first)?;
        let count = (day(last)? + 7 - first) % 7 + 1;
        (first..first + count).for_each(|index| days[index % 7] = true);
    }
    Some(days)
}
