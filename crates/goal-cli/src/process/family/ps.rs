//! Unix without `/proc`: running processes, as `ps` shows them.

use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::error::OrLog;

/// `ps` counts whole seconds, and takes a while to run. No id is given out twice this quickly.
const SLACK: Duration = Duration::from_secs(3);

struct Row {
    id: u32,
    group: u32,
    started: SystemTime,
}

pub struct Listing(Vec<Row>);

impl Listing {
    pub fn take() -> Option<Self> {
        let columns = ["-A", "-o", "pid=", "-o", "pgid=", "-o", "etime="];
        let output = Command::new("ps").args(columns).output().or_log("run ps")?;
        let text = String::from_utf8_lossy(&output.stdout);
        output.status.success().then(|| Self::parse(&text, SystemTime::now()))
    }

    fn parse(text: &str, now: SystemTime) -> Self {
        let row = |line: &str| {
            let mut fields = line.split_whitespace();
            let id = fields.next()?.parse().ok()?;
            let group = fields.next()?.parse().ok()?;
            Some(Row { id, group, started: now.checked_sub(elapsed(fields.next()?)?)? })
        };
        Self(text.lines().filter_map(row).collect())
    }

    /// Whether the process that had this id at `then` still runs.
    pub fn still_has(&self, id: u32, then: SystemTime) -> bool {
        self.0.iter().any(|row| row.id == id && is_in_order(row.started, then))
    }

    /// Whether the group's oldest member started in this span. A later one has reused the id.
    pub fn group_began(&self, group: u32, from: SystemTime, to: SystemTime) -> bool {
        let oldest = self.0.iter().filter(|row| row.group == group).map(|row| row.started).min();
        oldest.is_some_and(|started| is_in_order(from, started) && is_in_order(started, to))
    }
}

fn is_in_order(first: SystemTime, second: SystemTime) -> bool {
    first.duration_since(second).unwrap_or_default() <= SLACK
}

/// Reads `[[days-]hours:]minutes:seconds`.
fn elapsed(text: &str) -> Option<Duration> {
    let parts = text.rsplit([':', '-']).zip([1, 60, 3_600, 86_400]);
    let seconds = parts.map(|(count, unit)| Some(u64::from(count.parse::<u32>().ok()?) * unit));
    seconds.sum::<Option<u64>>().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_was_given_out_again_is_not_taken_for_the_old_one() {
        let now = SystemTime::now();
        let ago = |minutes: u64| now - Duration::from_secs(minutes * 60);
        let text = "  1   1 2-01:00:00\n 20  20 01:30:00\n 21  20 00:05\n 30  30 10:00\nnoise\n";
        let listing = Listing::parse(text, now);
        let began = |group| listing.group_began(group, ago(120), ago(60));
        assert_eq!([1, 20, 30, 40].map(began), [false, true, false, false]);
        assert_eq!([20, 30, 40].map(|id| listing.still_has(id, ago(60))), [true, false, false]);
    }

    #[test]
    fn the_listing_has_this_process() {
        assert!(Listing::take().unwrap().still_has(std::process::id(), SystemTime::now()));
    }
}
