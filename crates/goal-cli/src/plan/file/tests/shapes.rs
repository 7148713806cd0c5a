//! Markdown that was not written for `goal`.

use super::*;

/// Each task's title, with the number of tasks that it comes after.
fn titles(plan: &PlanFile) -> Vec<(&str, usize)> {
    let in_order = plan.order.iter().map(|task| &plan.tasks[*task]);
    in_order.map(|task| (task.title.as_str(), task.outline().after.len())).collect()
}

#[test]
fn numbered_tasks_go_in_order_under_the_validation_commands() {
    let plan = parse(
        "# Plan: Export\n## Overview\nUsers want CSV.\n## Validation Commands\n- `make test`\n- Lint: `make lint`\n\
         ### Task 1: Model\n- [x] Add it\n### Task 2: Writer\n- [x] Quote\n- [ ] Escape\n\
         ### Task 3: Menu ✅\nA button.\n### Task 4: Docs\n- [ ] Write\n## Success criteria\n- [ ] It opens",
    )
    .unwrap();
    assert_eq!(titles(&plan), [("Writer", 0), ("Docs", 1)]);
    assert_eq!(plan.checks, [(5, "make test".into()), (6, "make lint".into())]);
    assert_eq!(
        plan.context,
        "# Plan: Export\n## Overview\nUsers want CSV.\n## Success criteria\n- [ ] It opens"
    );
    assert!(
        plan.tasks[0].text.contains("- [ ] Escape") && plan.tasks[0].text.contains("done already")
    );
    assert_eq!((plan.finished.len(), plan.passed_over[0].line), (2, Some(17)));
}

#[test]
fn each_shape_gives_the_tasks_that_its_author_meant() {
    let cases: [(&str, &[(&str, usize)]); 23] = [
        (
            "- [ ] Above\n# Todo\n## Bugs\n- [x] Old\n* [ ] Crash\n  - [ ] Nested\n## Notes\n- Plain",
            &[("Above", 0), ("Crash", 0)],
        ),
        (
            "## Tasks\n- [x] 1. A\n  - [ ]* 1.1 Extra\n- [-] 2. B\n- [ ]* 3. C\n- [ ] 4. D",
            &[("B", 0), ("D", 1)],
        ),
        (
            "## 1. Model\n- [ ] 1.1 a\n## 2. Remarks\nText\n## 3. Verification\n- [ ] 3.1 b",
            &[("Model", 0), ("Verification", 1)],
        ),
        (
            "# Tasks\n## Format: `[ID]`\n## Phase 1: Setup\n- [ ] T001 [P] a\n## Phase 2: Story\n### Tests\n- [ ] T002 b\n\
             ## Phase N: Polish\n- [ ] T003 c\n## Dependencies\n### Phase 1 first\nText\n## Strategy\n1. Setup",
            &[("Setup", 0), ("Story", 1), ("Polish", 1)],
        ),
        (
            "## Phase 1: A\n### Task 1.1: B\n#### Step 1: x\n### Task 1.2: C\n## Phase 2: D",
            &[("B", 0), ("C", 1), ("D", 1)],
        ),
        (
            "## Context\nWhy\n## Changes\n### 1. Server\n### 2. Client\n## Risks\n### 1. Load",
            &[("Server", 0), ("Client", 1)],
        ),
        (
            "## Context\nWhy\n## Steps\n1. **Parse** it\n   1. Deeper\n2. Print it\n## Verification\n1. Run `x`",
            &[("Parse it", 0), ("Print it", 1)],
        ),
        ("# Phase 2: Search\n- [ ] Index\n- [ ] Rank", &[("Index", 0), ("Rank", 0)]),
        (
            "## Overview\nWhy\n## Back end\nDo\n## Front end\nDo\n## Testing\nHow\n## Notes\nMind",
            &[("Back end", 0), ("Front end", 0)],
        ),
        ("## Tasks\n### Add login\n### Add logout", &[("Add login", 0), ("Add logout", 0)]),
        (
            "## Step 1: A\n**Status:** Complete\n## Step 2: B (done)\n## Step 3: Get it done",
            &[("Get it done", 0)],
        ),
        (
            "## Todo\n- [ ] Real\n```\n- [ ] Sample\n```\n<!--\n- [ ] Later\n-->\n## Definition of Done\n- [ ] Reviewed",
            &[("Real", 0)],
        ),
        (
            "- [ ] Fix it\n- [ ] Fix it\n- [ ] 修正する",
            &[("Fix it", 0), ("Fix it", 0), ("修正する", 0)],
        ),
        ("- [x] Step 1: A\n- [ ] Step 2: B\n## Step 1: A\n## Step 2: B", &[("B", 0)]),
        (
            "## Phase 1: A\n## Success Criteria by Phase\n### Phase 1 Success\n- [ ] Works",
            &[("A", 0)],
        ),
        ("# Plan\n## Phase 1: A\n# Critical Files by Phase\n### Phase 1\n- a.rs", &[("A", 0)]),
        (
            "## Note on Architecture\nMind.\n- [ ] 1. A\n- [ ] 1.1 Part\n\n- [ ] 2. B",
            &[("A", 0), ("B", 1)],
        ),
        (
            "## Goal\nTidy\n## Steps\n1. List\n2. Delete\n## Guardrails\nNo force",
            &[("List", 0), ("Delete", 1)],
        ),
        ("## Current Issues\n_No known issues._\n## Completed\n_None yet._", &[]),
        (
            "### 1) Pick a signing strategy\n### 2) Sign",
            &[("Pick a signing strategy", 0), ("Sign", 1)],
        ),
        ("## Phase 1: A\n- [x] a\n## Backlog\n- [ ] Left", &[("Left", 0)]),
        ("## M0 — Base\n## M1 — More\n## MVP: notes", &[("Base", 0), ("More", 1)]),
        ("- [x] All\n- [X] Done", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(titles(&parse(text).unwrap()), expected, "{text}");
        let saved = format!("\u{feff}{}\r\n", text.replace('\n', " \r\n"));
        assert_eq!(titles(&parse(&saved).unwrap()), expected, "{saved}");
    }
}

#[test]
fn a_plan_that_is_written_for_goal_is_read_by_its_sections() {
    for (text, expected) in [
        (
            "## Notes\n## Step 1\nuntil: x\n- [x] a\n### Task 1: b\n## Step 2",
            &["notes", "step-1", "step-2"][..],
        ),
        (
            "## parser\nAccept commas.\n- [ ] lists\n- [ ] maps\n## docs\nSay so.",
            &["parser", "docs"],
        ),
        ("## notes\nWrite the release notes.\n## tests\nAdd some.", &["notes", "tests"]),
        ("## parser\n## 2. pass\n## docs", &["parser", "2-pass", "docs"]),
    ] {
        let plan = parse(text).unwrap();
        assert_eq!(names(text).join(" ").to_lowercase(), expected.join(" "), "{text}");
        assert!(titles(&plan).iter().all(|(_, after)| *after == 0), "{text}");
    }
}

#[test]
fn an_item_keeps_its_name_when_others_are_ticked_and_may_have_options() {
    assert_eq!(names("- [ ] Fix it\n- [ ] Fix it"), ["fix-it", "fix-it-2"]);
    assert_eq!(names("- [x] Fix it\n- [ ] Fix it"), ["fix-it-2"]);
    let plan = parse(
        "- [ ] A\n  until: make a\n  Mind b.\n- [ ] B\n  - after: a\n- [ ] C\n  - file: c.rs",
    )
    .unwrap();
    assert_eq!(plan.tasks[0].options, [(2, Key::Until, "make a".into())]);
    assert_eq!(plan.tasks[0].text, "## Your task: A\n  Mind b.");
    assert_eq!(titles(&plan), [("A", 0), ("B", 1), ("C", 0)]);
}

#[test]
fn only_a_section_of_commands_gives_checks() {
    let checks = |section: &str| {
        let plan = parse(&format!("### Step 1: A\n{section}")).unwrap();
        plan.checks.into_iter().map(|(_, command)| command).collect::<Vec<_>>()
    };
    assert_eq!(
        checks("## Validation commands\n```sh\n# all\n$ make \\\n  test\n```"),
        ["make test"]
    );
    assert_eq!(checks("## Verification\n- `cargo test`"), ["cargo test"]);
    assert!(checks("## Verification\n1. Start `npm run dev` and look").is_empty());
}

#[test]
fn what_is_ambiguous_is_refused_with_the_cause() {
    for (text, line, words) in [
        ("## Option A\n### Step 1: x\n## Option B\n### Step 1: y", 3, "both have steps"),
        (
            "## Todo\n- [ ] a\n- [ ] b\n- [ ] c\n## Phase 2: Later\n- [ ] d",
            2,
            "could be the open boxes",
        ),
        ("## Overview\nWhy\n## Approach\nHow", 1, "goal plan draft"),
        ("- [ ] a\n```\n- [ ] b", 2, "never closed"),
    ] {
        let remark = parse(text).unwrap_err();
        assert!(remark.line == Some(line) && remark.text.contains(words), "{text}: {remark:?}");
    }
}
