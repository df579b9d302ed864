//! Rules that classify a piece of text: as filler, prose, a stock phrase, a list or a pasted conversation.
//!
//! Each rule takes trimmed, non-empty text and runs in linear time. A wrong refusal leaves a customer waiting, so a
//! rule that causes a refusal returns `true` only when it is certain. `has_residue`, `doubt_about_reference`,
//! `are_list_positions` and `is_no_reason` only cause warnings, and may guess. Most vocabularies are English; other
//! languages match mainly by their structure.

mod placeholder;
mod prose;
mod reference;
mod residue;
mod several_ids;
mod step_list;
mod transcript;
mod vague_action;

pub use placeholder::{is_placeholder, is_placeholder_id, is_placeholder_name};
pub use prose::{is_prose, is_title};
pub use reference::{Doubt, are_list_positions, doubt_about_reference, is_no_reason, is_unfilled_reference};
pub use residue::{has_residue, is_leaked_markup};
pub use several_ids::is_several_ids;
pub use step_list::is_step_list;
pub use transcript::is_transcript;
pub use vague_action::is_vague_action;

/// Words that name the kind of an id, as in "order 9f3c".
pub(super) const ID_KINDS: &str = "order|ticket|case|invoice|receipt|refund|return|rma|po|sku|item|\
    shipment|parcel|tracking|booking|reservation|confirmation|flight|claim|policy|contract|serial|\
    transaction|txn|subscription|incident|issue|reference|ref|trace|request|message|thread|call|id";

/// A quoted string in a printed list: `'a1'` or `"a1"`.
const QUOTED: &str = r#"(?:'[^']+'|"[^"]+")"#;

#[cfg(test)]
pub(super) mod testing {
    use proptest::test_runner::{Config, RngSeed};

    pub fn seeded() -> Config {
        Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
    }

    #[track_caller]
    pub fn assert_all(rule: fn(&str) -> bool, expected: bool, texts: &[&str]) {
        let wrong: Vec<_> = texts.iter().filter(|text| rule(text) != expected).collect();
        assert!(wrong.is_empty(), "should be {expected}: {wrong:#?}");
    }
}

#[cfg(test)]
mod tests {
    use super::{testing::seeded, *};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_sentence_in_another_script_is_never_refused(
            text in "[а-яα-ωぁ-ん一-龥א-ת]{1,9}(,? [а-яα-ωぁ-ん一-龥א-ת]{1,9}){0,12}[.。?]?"
        ) {
            for rule in [
                is_placeholder, is_placeholder_id, is_several_ids,
                is_vague_action, is_step_list, is_transcript,
            ] {
                prop_assert!(!rule(&text));
            }
        }

        #[test]
        fn a_concrete_step_is_enough_beside_any_stock_phrase(
            stock in "Please look into this|Handle it|TBD|Follow up|Review and advise",
            step in "(refund|cancel|resend|approve) (it|the order|invoice [0-9]{1,5})",
        ) {
            for text in [format!("{stock}: {step}"), format!("{step}. {stock}")] {
                prop_assert!(!is_vague_action(&text) && !is_placeholder(&text));
            }
        }

        #[test]
        fn generated_ids_are_ids_alone_and_several_when_joined(
            ids in prop::collection::vec("[A-Z]{1,4}-[0-9]{1,6}|[a-z]{2,4}_[a-f][0-9][a-f0-9]{6}", 2..6),
            separator in ", |,|; |\n| and ",
        ) {
            for rule in [is_placeholder, is_placeholder_id, is_prose, is_several_ids] {
                prop_assert!(!rule(&ids[0]));
            }
            prop_assert!(is_several_ids(&ids.join(&separator)));
        }
    }
}
