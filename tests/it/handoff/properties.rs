//! The readers, on input that nobody thought of.

use handoffd::domain::{
    input::{Findings, decode},
    packet::HandoffRequest,
};
use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{handoff, with};

const PLACES: &str = "/ticket_id /packet /packet/finish_line /packet/evidence_ids /packet/next_action /packet/limits \
    /packet/limits/deadline /packet/limits/notes /context /context/facts /context/asked /context/promised \
    /context/thread_url /opened_at /assignee /epoch /consent";
const KEYS: &str = "id kind missing note url claim source at notes spend_left retries_used reason other";
const TEXTS: &str = "|null|none|TBD|not available|{{ x }}|[1]|{\"id\": 1}|INV-441|a loyal old customer|a\0b|\
    card 4242 4242 4242 4242|https://shop.example/a|2031-01-12T16:00:00.5+05:30|User: hi\nAgent: hello";

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => any::<Option<bool>>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        3 => "(?s).{0,30}".prop_map(Value::from),
        8 => select(TEXTS.split('|').collect::<Vec<_>>()).prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let entry = (select(KEYS.split(' ').collect::<Vec<_>>()), inner.clone());
        prop_oneof![
            3 => prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            3 => prop::collection::vec(entry, 0..4).prop_map(Value::from_iter),
            1 => inner.prop_map(|value| value.to_string().into()),
        ]
    })
}

/// The long form, if the body has no fault.
fn accepted(body: Value) -> Option<Value> {
    let report = Findings::default();
    let request = HandoffRequest::read(body, &report);
    report.into_findings().0.is_empty().then(|| json!(request))
}

proptest! {
    #![proptest_config(crate::fuzz::config(3_000))]

    #[test]
    fn any_json_is_refused_or_has_a_long_form_that_reads_back_unchanged(
        place in select(PLACES.split(' ').collect::<Vec<_>>()),
        value in any_json(),
    ) {
        for body in [with(handoff("T-1"), json!({place: value})), value] {
            if let Some(stored) = accepted(body) {
                prop_assert_eq!(accepted(stored.clone()), Some(stored));
            }
        }
    }

    #[test]
    fn any_bytes_are_json_or_a_bad_request(bytes in prop::collection::vec(select(&b"{}[]\":,\\ud830 \xff\xfe"[..]), 0..24)) {
        if let Err(problem) = decode(&bytes) {
            prop_assert_eq!(problem.status, 400);
        }
    }
}
