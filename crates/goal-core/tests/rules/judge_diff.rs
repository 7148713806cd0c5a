//! The Goal's diff in a judge's window.

use goal_core::limits::{EVIDENCE_WINDOW_BYTES, JUDGE_DIFF_BYTES};
use goal_core::{Command, Evidence, JudgeRequest};
use serde_json::json;

use crate::rig::{COMPLETE, Rig};

fn file(name: &str, lines: usize) -> String {
    format!("diff --git a/{name} b/{name}\n{}", "+é line\n".repeat(lines))
}

/// With a full window of evidence.
fn request(patch: &str) -> JudgeRequest {
    let mut rig = Rig::running();
    for _ in 0..40 {
        rig.act(|permit| Command::add_evidence(permit, Evidence::agent_text(&"x".repeat(8_000))));
    }
    rig.finish(COMPLETE, 1);
    rig.verification().judge_request(rig.newest_first()).unwrap().with_diff(patch)
}

#[test]
fn long_files_are_cut_first_and_the_oldest_evidence_makes_room() {
    let test = file("test.py", 100);
    let request =
        json!(request(&[file("a.lock", 90_000), test.clone(), file("z.map", 50_000)].concat()));
    let diff = request["diff"].as_str().unwrap();
    assert!((JUDGE_DIFF_BYTES - 500..=JUDGE_DIFF_BYTES).contains(&diff.len()), "{}", diff.len());
    assert!(diff.contains(&format!("\n{test}diff --git a/z.map")));
    let shown = request["evidence"].as_array().unwrap();
    assert_eq!(shown.len(), (EVIDENCE_WINDOW_BYTES - diff.len()) / 8_000);
    assert_eq!(
        (&shown[0]["id"], &request["omitted"]["items"]),
        (&json!(40), &json!(40 - shown.len()))
    );
}

#[test]
fn past_what_fits_files_are_left_out_and_counted() {
    let patch: String = (0..5_000).map(|number| file(&number.to_string(), 60)).collect();
    let request = json!(request(&patch));
    let diff = request["diff"].as_str().unwrap();
    let left_out = 5_000 - diff.matches("diff --git").count();
    assert!(
        diff.len() <= JUDGE_DIFF_BYTES
            && diff.ends_with(&format!(" {left_out} more files left out …]\n"))
    );
}

#[test]
fn a_model_reads_it_as_data() {
    assert!(request("+```\x1b[2J\n").prompt().contains("````diff\n+```\n\n````"));
    assert!(request("").prompt().contains("No file has changed"));
}
