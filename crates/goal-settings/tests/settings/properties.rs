//! Seeded random files and text.

use goal_settings::{Key, Layer, Scope, Sources};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::{Files, flags, shown};

const GAPS: &[&str] = &["", "", " ", "\n", "\r\n\t", " // note\n", "/* note */", "\n\n // note\n "];
const KEYS: [Key; 4] = [Key::MaxTurns, Key::TokenBudget, Key::MaxCostUsd, Key::StopHookBlockingCap];

/// A valid file, with comments and white space wherever they can go.
fn untidy_file() -> impl Strategy<Value = String> {
    let members = vec![r#""goalMaxTurns"~:~1"#, r#""goalTokenBudget"~:~2"#, r#""other"~:~[~]"#];
    let parts = (subsequence(members, 0..=3), any::<bool>(), any::<bool>(), vec(select(GAPS), 40));
    parts.prop_map(|(members, trailing_comma, has_cap, gaps)| {
        let comma = if trailing_comma && !members.is_empty() { "~," } else { "" };
        let cap = if has_cap { r#"~,~"stopHookBlockingCap"~:~3"# } else { "" };
        let outline = format!(r#"~{{~"model"~:~{{~{}{comma}~}}{cap}~}}~"#, members.join("~,~"));
        outline.split('~').zip(gaps).flat_map(|(token, gap)| [token, gap]).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_edit_changes_one_setting_and_no_other(
        text in untidy_file(),
        edited in select(&KEYS[..]),
        remove in any::<bool>(),
    ) {
        let files = Files::with_user(&text);
        let before = files.load();
        let expected = if remove {
            files.sources().unset(Scope::User, edited.name()).unwrap();
            edited.default_text().unwrap()
        } else {
            files.sources().save(Scope::User, &flags(&[(edited, "7")])).unwrap();
            prop_assert_eq!(files.text("user").matches("note").count(), text.matches("note").count());
            "7".to_owned()
        };
        let after = files.sources().load();
        prop_assert!(after.is_ok(), "{:?}", files.text("user"));
        let after = after.unwrap();
        for key in KEYS {
            let expected = if key == edited { expected.clone() } else { shown(&before, key) };
            prop_assert_eq!(shown(&after, key), expected, "{:?}", files.text("user"));
        }
    }

    #[test]
    fn any_text_is_refused_in_print_or_remembered_exactly(
        text in r"-?[0-9]{1,7}(\.[0-9]{1,7})?(k|m|s|ms|h|d|e-?[0-9])?|(?s:.{0,12})",
    ) {
        for &key in Key::ALL {
            let mut flags = Layer::new();
            if let Err(error) = flags.set_text(key, &text) {
                prop_assert!(!error.to_string().contains(char::is_control));
                continue;
            }
            let first = Sources::new().flags(flags).load().unwrap();
            let remembered = Layer::from_remembered(&first.remember()).unwrap();
            let second = Sources::new().remembered(remembered).load().unwrap();
            prop_assert_eq!(shown(&second, key), shown(&first, key));
            prop_assert_eq!(second.grants(), first.grants());
        }
    }
}
