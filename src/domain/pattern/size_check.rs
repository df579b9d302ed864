//! Proves that no text can fill a pattern's cache, by computing every transition of its DFA. In unit tests this runs
//! whenever a pattern is compiled.

use std::collections::HashSet;

use regex_automata::{hybrid::dfa::DFA, util::start};

use super::{
    Pattern,
    automaton::{CACHE_CAPACITY_BYTES, Search, advance_state},
};

pub fn assert_fits_cache(dfa: &DFA, search: Search, sources: &[&str]) {
    let mut cache = dfa.create_cache();
    let look_behinds = (0..=u8::MAX).map(Some).chain([None]);
    let configs = look_behinds.map(|byte| start::Config::new().look_behind(byte).anchored(search.to_anchored()));
    let mut visited: HashSet<_> = configs.map(|config| dfa.start_state(&mut cache, &config).unwrap()).collect();
    let mut pending = Vec::from_iter(visited.iter().copied());
    while let Some(state) = pending.pop() {
        for unit in dfa.byte_classes().representatives(..) {
            let next_state = advance_state(dfa, &mut cache, state, unit.as_u8());
            assert!(
                cache.clear_count() == 0,
                "the {search:?} DFA exceeds {CACHE_CAPACITY_BYTES} bytes; anchor or split the pattern: {sources:?}"
            );
            pending.extend(visited.insert(next_state).then_some(next_state));
        }
    }
}

#[test]
#[should_panic(expected = "the Unanchored DFA exceeds")]
fn a_bounded_repeat_after_an_unanchored_prefix_is_rejected() {
    Pattern::new(r"mysql [^\n]{80}-p");
}

#[test]
#[should_panic(expected = "Unicode word boundary")]
fn a_unicode_word_boundary_is_rejected() {
    Pattern::new(r"(?u:\b)card");
}
