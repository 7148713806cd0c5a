//! The Test Anything Protocol. Its names are not kept: scripts word a failure and a pass differently.

use goal_core::TestCounts;

use super::tally::{Names, Runner, Tally, leading_number};

/// How the summary of node's runner ends, and no other TAP does.
pub const NODES_LAST_FIGURE: &str = "duration_ms";

/// A line such as `not ok 2 - adds # SKIP`.
pub struct Point<'a> {
    pub is_ok: bool,
    pub is_skipped: bool,
    pub name: &'a str,
}

impl<'a> Point<'a> {
    pub fn read(words: &'a str) -> Option<Self> {
        let (is_ok, rest) = match words.strip_prefix("ok") {
            Some(rest) => (true, rest),
            None => (false, words.strip_prefix("not ok")?),
        };
        // `go test` writes `ok`, two spaces and a tab.
        let has_one_space = rest.starts_with(' ') && !rest.starts_with("  ");
        if !rest.is_empty() && !has_one_space {
            return None;
        }
        let (name, directive) = rest.split_once(" #").unwrap_or((rest, ""));
        let directive = directive.trim_start().get(..4).unwrap_or_default();
        let is_skipped = ["skip", "todo"].iter().any(|it| directive.eq_ignore_ascii_case(it));
        let name = name.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        Some(Self { is_ok, is_skipped, name: name.trim_start().trim_start_matches("- ") })
    }
}

#[derive(Default)]
pub struct Tap {
    /// What the plans at the top level add up to, and how many points that level had.
    planned: Option<u64>,
    seen: u64,
    last_depth: usize,
    counts: TestCounts,
}

impl Runner for Tap {
    fn read(&mut self, line: &str, _tally: &mut Tally) {
        let words = line.trim_start();
        if let Some(count) = line.strip_prefix("1..").and_then(leading_number) {
            self.planned = Some(self.planned.unwrap_or(0).saturating_add(count));
        } else if line.strip_prefix("# ").is_some_and(|it| it.starts_with(NODES_LAST_FIGURE)) {
            // Node has counted these itself.
            *self = Self::default();
        } else if let Some(point) = Point::read(words) {
            let depth = line.len() - words.len();
            self.seen += u64::from(depth == 0);
            // A group's own point follows those in it, or opens a brace before them.
            let opens_group = words.ends_with('{');
            let closes_group = depth < std::mem::replace(&mut self.last_depth, depth);
            match point {
                _ if opens_group || closes_group => {}
                Point { is_skipped: true, .. } => self.counts.skipped += 1,
                Point { is_ok: true, .. } => self.counts.passed += 1,
                Point { is_ok: false, .. } => self.counts.failed += 1,
            }
        }
    }

    fn finish(&mut self, tally: &mut Tally) {
        let Some(planned) = self.planned else { return };
        tally.add(self.counts, &mut Names::default());
        if planned > self.seen {
            tally.stop_early(planned - self.seen);
        }
    }
}
