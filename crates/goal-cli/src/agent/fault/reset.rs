//! Reads when a limit lifts from the words of an error.

use std::time::Duration;

use goal_core::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, SpanRelativeTo, ZonedDateTime};

use crate::agent::driver::Retry;

/// What comes before a delay or a moment.
const MARKERS: [&str; 6] =
    ["retry ", "try again ", "reset ", "resets ", "regain access ", "available again "];
/// The most that is read after a marker, in bytes.
const PHRASE_LIMIT: usize = 80;
/// Stated times drop their seconds, and clocks differ. A time that passed less than this long ago
/// is not tomorrow's.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(15);
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// `message` is in lower case. A moment with no zone is in the zone of `now`, as agents print it.
pub fn stated(message: &str, now: &ZonedDateTime) -> Option<Retry> {
    let mut markers = MARKERS.iter().flat_map(|marker| message.match_indices(marker));
    markers.find_map(|(at, marker)| {
        let rest = &message[at + marker.len()..];
        let words: Vec<&str> = rest[..rest.floor_char_boundary(PHRASE_LIMIT)]
            .split_whitespace()
            .map(|word| word.trim_matches(['.', ',', ';', '(', ')', '[', ']', '"', '}', '\\']))
            .filter(|word| !["at", "on", "in", "after"].contains(word))
            .collect();
        let at = |moment: jiff::Timestamp| {
            Retry::At(Timestamp::from_millis(moment.as_millisecond().try_into().unwrap_or(0)))
        };
        moment(&words, now).map(at).or_else(|| delay(&words).map(Retry::After))
    })
}

/// "26.5s", "20 seconds" or "2 days 1 hour".
fn delay(words: &[&str]) -> Option<Duration> {
    (1..=words.len()).rev().find_map(|length| {
        let span: Span = words[..length].join(" ").parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    })
}

/// A time of day, which a date may precede and a zone may follow.
fn moment(mut words: &[&str], now: &ZonedDateTime) -> Option<jiff::Timestamp> {
    if let Ok(moment) = words.first()?.parse() {
        return Some(moment);
    }
    let day = take_day(&mut words);
    let time = take_time(&mut words)?;
    let zone = words.first().and_then(|word| zone(word)).unwrap_or_else(|| now.time_zone().clone());
    let today = now.with_time_zone(zone.clone()).date();
    let on = |date: Option<Date>| zone.to_timestamp(date?.to_datetime(time)).ok();
    match day {
        None => [today.yesterday().ok(), Some(today), today.tomorrow().ok()]
            .into_iter()
            .filter_map(on)
            .find(|&moment| now.timestamp().duration_since(moment) < JUST_PASSED),
        Some(Day { year, month, day }) => {
            let years = year.map_or(today.year() - 1..=today.year() + 1, |year| year..=year);
            let moments = years.filter_map(|year| on(Date::new(year, month, day).ok()));
            moments.min_by_key(|&moment| now.timestamp().duration_since(moment).abs())
        }
    }
}

struct Day {
    year: Option<i16>,
    month: i8,
    day: i8,
}

/// "2026-12-26", "12-26", "dec 26" or "dec 26th 2026".
fn take_day(words: &mut &[&str]) -> Option<Day> {
    let (first, rest) = words.split_first()?;
    let (year, month, day, rest) = match first.split('-').collect::<Vec<_>>()[..] {
        [year, month, day] => (Some(year.parse().ok()?), month.parse().ok()?, day, rest),
        [month, day] => (None, month.parse().ok()?, day, rest),
        _ => {
            let (month, _) = (1..).zip(MONTHS).find(|(_, name)| first.starts_with(name))?;
            let (day, rest) = rest.split_first()?;
            let year = rest.first().and_then(|year| year.parse().ok()).filter(|&year| year > 1970);
            (year, month, *day, &rest[usize::from(year.is_some())..])
        }
    };
    let day = day.trim_end_matches(char::is_alphabetic).parse().ok()?;
    *words = rest;
    Some(Day { year, month, day })
}

/// "09:25:00", "6:28am", "6:28 am" or "6pm".
fn take_time(words: &mut &[&str]) -> Option<Time> {
    let (first, mut rest) = words.split_first()?;
    let digits = first.trim_end_matches(char::is_alphabetic);
    let mut half = &first[digits.len()..];
    if let ("", [word @ ("am" | "pm"), after @ ..]) = (half, rest) {
        half = word;
        rest = after;
    }
    let parts: Vec<i8> = digits.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let hour = match (half, &parts[..]) {
        ("am", [hour @ 1..=12, ..]) => hour % 12,
        ("pm", [hour @ 1..=12, ..]) => hour % 12 + 12,
        ("", [hour, _, ..]) => *hour,
        _ => return None,
    };
    let part = |at: usize| parts.get(at).copied().unwrap_or(0);
    *words = rest;
    Time::new(hour, part(1), part(2), 0).ok()
}

/// "utc", "utc+8", "+0800" or "europe/paris".
fn zone(word: &str) -> Option<TimeZone> {
    let offset = word.trim_start_matches("utc").trim_start_matches("gmt").replace(':', "");
    if word.contains('/') {
        return TimeZone::get(word).ok();
    } else if offset.is_empty() && !word.is_empty() {
        return Some(TimeZone::UTC);
    }
    if !offset.starts_with(['+', '-']) {
        return None;
    }
    let number = i32::from(offset.parse::<i16>().ok()?);
    let minutes = if offset.len() <= 3 { number * 60 } else { number / 100 * 60 + number % 100 };
    Offset::from_seconds(minutes * 60).ok().map(TimeZone::fixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `message` says at 03:00 UTC on 26 December 2026, on a machine two hours ahead.
    fn read(message: &str) -> Option<String> {
        let now = "2026-12-26T05:00+02:00[+02:00]".parse().unwrap();
        Some(match stated(&message.to_lowercase(), &now)? {
            Retry::After(delay) => format!("{delay:?}"),
            Retry::At(at) => {
                jiff::Timestamp::from_millisecond(at.as_millis() as i64).unwrap().to_string()
            }
        })
    }

    #[test]
    fn a_reset_is_read_in_each_provider_s_words() {
        for (message, expected) in [
            ("5-hour limit · resets 6:28am (UTC)", "2026-12-26T06:28:00Z"),
            ("resets 12am (UTC) · upgrade", "2026-12-27T00:00:00Z"),
            ("resets 12:30pm (UTC)", "2026-12-26T12:30:00Z"),
            ("Your limit will reset at 11pm (America/New_York).", "2026-12-26T04:00:00Z"),
            ("weekly limit · resets Jan 2, 6am (UTC)", "2027-01-02T06:00:00Z"),
            ("resets Dec 28 at 6:28\u{202f}PM (UTC)", "2026-12-28T18:28:00Z"),
            ("quota will reset at 12-26 09:25:00 UTC.\n\nPlease retry", "2026-12-26T09:25:00Z"),
            ("Upgrade, or try again at 6:28 AM.", "2026-12-26T04:28:00Z"),
            ("Try again at Jan 1st, 2027 6:28 AM.", "2027-01-01T04:28:00Z"),
            ("You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00:00Z"),
            ("It will reset at 2026-12-26 18:25:00 +0800 CST.", "2026-12-26T10:25:00Z"),
            ("reset at 18:25 (UTC-3:30)", "2026-12-26T21:55:00Z"),
            (r#"{"message":"resets at 2026-12-26T09:25:00Z"}"#, "2026-12-26T09:25:00Z"),
            ("Retry later. It resets in 3h 5m.", "11100s"),
        ] {
            assert_eq!(read(message).as_deref(), Some(expected), "{message}");
        }
    }

    #[test]
    fn a_time_that_has_only_just_passed_is_not_tomorrow_s() {
        assert_eq!(read("resets 2:59am (UTC)").unwrap(), "2026-12-26T02:59:00Z");
        assert_eq!(read("resets 11:59pm (UTC-3)").unwrap(), "2026-12-26T02:59:00Z");
        assert_eq!(read("resets 2am (UTC)").unwrap(), "2026-12-27T02:00:00Z");
    }

    #[test]
    fn what_is_no_time_is_not_read_as_one() {
        for message in [
            "connection reset by peer",
            "retry 3 of 5",
            "resets at 13pm",
            "resets at 02-30 10:00",
            "resets dec",
            "resets at 32767-01-01 10:00",
            "resets é:é",
            "resets ",
        ] {
            assert_eq!(read(message), None, "{message}");
        }
    }
}
