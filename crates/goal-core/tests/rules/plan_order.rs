//! The order of a plan's tasks, and why some have none.

use goal_core::plan::{Command, Flaw, order};

use crate::plans::open;

fn order_of(tasks: &[(&str, &[&str])]) -> Result<Vec<usize>, Flaw> {
    let [Command::Outline(tasks), _] = open(tasks, 1, &[]) else { panic!() };
    order(&tasks)
}

#[test]
fn a_task_follows_all_that_it_names_and_otherwise_the_file() {
    let tasks: [(&str, &[&str]); 4] = [("a", &["b", "d"]), ("b", &[]), ("c", &["b"]), ("d", &[])];
    assert_eq!(order_of(&tasks), Ok(vec![1, 2, 3, 0]));
}

#[test]
fn a_flaw_names_the_tasks_that_have_it_and_no_others() {
    assert_eq!(order_of(&[("a", &[]), ("b", &[]), ("A", &[])]), Err(Flaw::Repeated(0, 2)));
    assert_eq!(order_of(&[("a", &[]), ("b", &["z"])]), Err(Flaw::Unknown(1, "z".into())));
    let tasks: [(&str, &[&str]); 4] =
        [("free", &[]), ("held", &["x"]), ("x", &["free", "y"]), ("y", &["x"])];
    assert_eq!(order_of(&tasks), Err(Flaw::Cycle(vec![2, 3])));
}
