use goal_settings::Key;

use super::*;

mod shapes;
mod trackers;

fn names(text: &str) -> Vec<String> {
    let plan = parse(text).unwrap();
    plan.order.iter().map(|task| plan.tasks[*task].name.to_string()).collect()
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = "Intro\n## a\nuntil: x\ncheck: y\nDo a.\n## b\nafter: a\nDo b.";
    let saved = "\u{feff}Intro\r\n\r\n## a \r\n\r\nuntil: x \r\n\r\ncheck: `y`\r\n\r\nDo a.\r\n\r\n ## b\r\nafter: a,\r\nDo b.\r\n";
    let meaning = |text| {
        let plan = parse(text).unwrap();
        let section = |it: &Entry| {
            let options: Vec<_> =
                it.options.iter().map(|(_, key, value)| (*key, value.clone())).collect();
            (it.outline(), options, it.text.clone())
        };
        (plan.tasks.iter().map(section).collect::<Vec<_>>(), plan.context)
    };
    assert_eq!(meaning(saved), meaning(clean));
    let (sections, opening) = meaning(clean);
    assert_eq!((&*opening, &*sections[0].2), ("Intro", "## a\nDo a."));
    assert_eq!(sections[0].1, [(Key::Until, "x".to_owned()), (Key::Checks, "y".to_owned())]);
}

#[test]
fn only_a_real_heading_begins_a_task() {
    let text = "## a\n```\n## no\n```\n~~~~\n~~~\n## no\n~~~~\n\n    ## no\n\n> ## no\n\n\
                <!--\n## no\n-->\n### no\nno\n---\n## Fix the parser\nafter: b\n## b";
    assert_eq!(names(text), ["a", "b", "fix-the-parser"]);
    assert_eq!(parse(text).unwrap().tasks[0].text.matches("## no").count(), 6);
    assert_eq!(
        names("## a\n<form> lacks a label\n## b\n<script> is unescaped\n\n## c"),
        ["a", "b", "c"]
    );
}

#[test]
fn a_flaw_names_its_line() {
    for (text, line, words) in [
        ("# Only a title", 1, "no task"),
        ("## a\n## b\n## A", 3, "repeated"),
        ("## a\n\nafter: z", 3, "`z`"),
        ("## a\nafter: a", 2, "a after a"),
        ("## z\nafter: a\n## a\nafter: b\n## b\nafter: a", 4, "a after b after a"),
        ("## a\nchek: x", 2, "`check`"),
        ("## a\nretries: 3", 2, "`retries`"),
        ("## a\nverify: run all the tests\nuntil: x", 2, "`verify`"),
        ("## a\nuntil: x\nuntil: y", 3, "line 2"),
        ("## a\n```\n## b", 2, "never closed"),
        ("## a\n<!-- later\n## b", 2, "comment is never closed"),
        ("## ???", 1, "needs a letter"),
    ] {
        let Remark { line: found, text: why } = parse(text).unwrap_err();
        assert!(found == Some(line) && why.contains(words), "{text:?}: line {found:?}: {why}");
    }
}

#[test]
fn what_only_looks_like_an_option_is_text_and_is_pointed_out() {
    let plan =
        parse("until: w\n## a\nfix: the date is off\n\nuntil: x\n```\nuntil: y\n```").unwrap();
    assert!(plan.tasks[0].options.is_empty());
    assert_eq!(plan.warnings.iter().filter_map(|it| it.line).collect::<Vec<_>>(), [1, 3, 5]);
    let plan = parse("## a\n\tuntil: x\n##b").unwrap();
    assert_eq!(plan.warnings.iter().filter_map(|it| it.line).collect::<Vec<_>>(), [2, 3]);
}

#[test]
fn no_mixture_of_pieces_panics() {
    let pieces = [
        "## a",
        "##",
        "\n",
        "```",
        "after:",
        " ",
        "é",
        "\r",
        "---",
        "<!--",
        "- ",
        "\t",
        ">",
        "- [ ] ",
        "1. ",
        "### Task 1",
        "{\"",
        "✅",
    ];
    for mut number in (0..pieces.len().pow(4)).step_by(13) {
        let mut text = String::new();
        for _ in 0..4 {
            text += pieces[number % pieces.len()];
            number /= pieces.len();
        }
        assert!(parse(&text).map_or(true, |plan| plan.order.len() == plan.tasks.len()));
    }
}
