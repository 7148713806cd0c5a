//! The pages on Goals and on verification keep up with the rules.

use goal_core::{BlockerKind, LimitKind, PauseKind, Status, limits};

const PAGE: &str = include_str!("../../../../docs/goals.md");
const VERIFICATION: &str = include_str!("../../../../docs/verification.md");

/// The first column of the table headed `field`, sorted.
fn explained(field: &str) -> Vec<&'static str> {
    let table =
        PAGE.lines().skip_while(|line| !line.starts_with(&format!("| `{field}` | Meaning")));
    let rows = table.take_while(|line| line.starts_with('|')).skip(2);
    sorted(rows.filter_map(|row| row.split('`').nth(1)))
}

fn sorted(names: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names
}

#[test]
fn every_status_and_kind_of_stop_is_explained() {
    assert_eq!(explained("status"), sorted(Status::ALL.iter().map(|it| it.as_str())));
    assert_eq!(explained("pauseKind"), sorted(PauseKind::ALL.iter().map(|it| it.as_str())));
    assert_eq!(explained("limitKind"), sorted(LimitKind::ALL.iter().map(|it| it.as_str())));
    assert_eq!(explained("blockerKind"), sorted(BlockerKind::ALL.iter().map(|it| it.as_str())));
}

#[test]
fn the_limits_that_it_states_are_the_rules_own() {
    let page = [PAGE, VERIFICATION].concat().replace('\n', " ").replace(",000", "000");
    let minutes = |duration: std::time::Duration| duration.as_secs() / 60;
    for statement in [
        format!("up to {} bytes", limits::EVIDENCE_WINDOW_BYTES),
        format!("over {} bytes", limits::EVIDENCE_ITEM_BYTES),
        format!("within {} seconds", limits::JUDGE_TIMEOUT.as_secs()),
        format!("at most {} bytes", limits::JUDGE_DIFF_BYTES),
        format!("pass {} times in a row", limits::PASSES_AGAINST_LUCK),
        format!("after {} turns in a row", limits::CANNOT_START_TURNS),
        format!("after {} stalls", limits::CHECKPOINT_STALL_LIMIT),
        format!("the last {} turns", limits::LEDGER_TURNS),
        format!("do {} proposals", limits::EMPTY_PROPOSAL_LIMIT),
        format!("up to {} minutes", minutes(limits::MAX_WAIT)),
        format!("After {} waits", limits::MAX_IDLE_WAITS),
        format!("up to {} times", limits::MAX_RETRIES),
        format!("from {} second", limits::FIRST_BACKOFF.as_secs()),
        format!("second to {} minutes", minutes(limits::MAX_BACKOFF)),
        format!("within {} hours", minutes(limits::MAX_PROVIDER_RESET) / 60),
    ] {
        assert!(page.contains(&statement), "the pages do not say {statement:?}");
    }
}
