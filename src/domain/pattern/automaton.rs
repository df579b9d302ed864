//! One lazy DFA, and the per-thread caches that hold its states.

use std::{
    cell::RefCell,
    collections::HashSet,
    mem,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use regex_automata::{
    Anchored, Input, MatchKind,
    hybrid::{
        LazyStateID,
        dfa::{Cache, DFA},
    },
    nfa::thompson::{self, NFA, State, WhichCaptures},
    util::{start, syntax},
};
use regex_syntax::hir::Hir;

/// The limit for one DFA's states in one thread. A cache allocates only for the states that a search has reached.
pub const CACHE_CAPACITY_BYTES: usize = 4 << 20;

const INFALLIBLE: &str = "a lazy DFA without quit bytes or a minimum cache clear count cannot fail";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Search {
    Anchored,
    Unanchored,
    /// Unanchored, and reports every match of every pattern.
    Overlapping,
    /// Anchored at the end of the range, and reports the start of the longest match.
    Reverse,
}

impl Search {
    pub fn to_anchored(self) -> Anchored {
        if matches!(self, Self::Anchored | Self::Reverse) { Anchored::Yes } else { Anchored::No }
    }
}

pub struct Automaton {
    dfa: DFA,
    search: Search,
    cache_index: usize,
    /// With `first_bytes`, this rejects most short searches without the cost of starting the DFA.
    min_match_bytes: usize,
    /// For each byte, whether a search that reads it first can match.
    first_bytes: [bool; 256],
}

pub fn parse_source(source: &str) -> Hir {
    let config = syntax::Config::new().unicode(false).utf8(false).case_insensitive(true);
    syntax::parse_with(source, &config).expect("patterns are fixed, and each is compiled by a test")
}

impl Automaton {
    pub fn new(sources: &[&str], search: Search) -> Self {
        static AUTOMATON_COUNT: AtomicUsize = AtomicUsize::new(0);
        let syntax: Vec<_> = sources.iter().map(|source| parse_source(source)).collect();
        let nfa_config =
            thompson::Config::new().utf8(false).which_captures(WhichCaptures::None).reverse(search == Search::Reverse);
        let nfa = thompson::Compiler::new().configure(nfa_config).build_many_from_hir(&syntax);
        let match_kind = match search {
            Search::Anchored | Search::Unanchored => MatchKind::LeftmostFirst,
            Search::Overlapping | Search::Reverse => MatchKind::All,
        };
        let dfa = DFA::builder()
            .configure(DFA::config().match_kind(match_kind).cache_capacity(CACHE_CAPACITY_BYTES))
            .build_from_nfa(nfa.expect("the NFA has no size limit"))
            .expect("a pattern must not have a Unicode word boundary");
        #[cfg(test)]
        super::size_check::assert_fits_cache(&dfa, search, sources);
        Self {
            first_bytes: if search.to_anchored() == Anchored::Yes {
                find_first_bytes(dfa.get_nfa())
            } else {
                [true; 256]
            },
            min_match_bytes: syntax.iter().filter_map(|hir| hir.properties().minimum_len()).min().unwrap_or(0),
            cache_index: AUTOMATON_COUNT.fetch_add(1, Ordering::Relaxed),
            dfa,
            search,
        }
    }

    /// The end offset of the match in `text[range]`, or its start offset for `Search::Reverse`. With `is_earliest`, the
    /// search stops at the first offset at which a match is certain.
    #[inline]
    pub fn search(&self, text: &[u8], range: Range<usize>, is_earliest: bool) -> Option<usize> {
        let bytes = &text[range.clone()];
        let first_byte = if self.search == Search::Reverse { bytes.last() } else { bytes.first() };
        let may_match = first_byte.is_none_or(|byte| self.first_bytes[usize::from(*byte)]);
        (may_match && bytes.len() >= self.min_match_bytes).then(|| self.run_dfa(text, range, is_earliest))?
    }

    fn run_dfa(&self, text: &[u8], range: Range<usize>, is_earliest: bool) -> Option<usize> {
        let (before, after) = (text[..range.start].last().copied(), text.get(range.end).copied());
        let bytes = text[range.clone()].iter();
        self.with_cache(|dfa, cache| match self.search {
            Search::Anchored => Some(range.start + measure_match(dfa, cache, before, bytes, after, is_earliest)?),
            Search::Reverse => Some(range.end - measure_match(dfa, cache, after, bytes.rev(), before, is_earliest)?),
            Search::Unanchored | Search::Overlapping => {
                let input = Input::new(text).range(range).earliest(is_earliest);
                dfa.try_search_fwd(cache, &input).expect(INFALLIBLE).map(|found| found.offset())
            }
        })
    }

    /// The pattern index and the end offset of every match, for `Search::Overlapping`.
    pub fn find_match_ends(&self, text: &[u8]) -> Vec<(usize, usize)> {
        self.with_cache(|dfa, cache| {
            let mut ends = Vec::new();
            let mut state = dfa.start_state_forward(cache, &Input::new(text)).expect(INFALLIBLE);
            for offset in 0..=text.len() {
                state = advance_state(dfa, cache, state, text.get(offset).copied());
                if state.is_match() {
                    let patterns = (0..dfa.match_len(cache, state)).map(|index| dfa.match_pattern(cache, state, index));
                    ends.extend(patterns.map(|pattern| (pattern.as_usize(), offset)));
                }
            }
            ends
        })
    }

    /// Calls `search` with this thread's cache. `search` must not use another `Automaton`.
    #[inline]
    fn with_cache<T>(&self, search: impl FnOnce(&DFA, &mut Cache) -> T) -> T {
        THREAD_CACHES.with_borrow_mut(|ThreadCaches(caches)| {
            if caches.len() <= self.cache_index {
                caches.resize_with(self.cache_index + 1, || None);
            }
            search(&self.dfa, caches[self.cache_index].get_or_insert_with(|| Box::new(self.dfa.create_cache())))
        })
    }
}

/// The length of the anchored match at the start of `bytes`, which lie between `previous_byte` and `next_byte`. Most
/// anchored searches read a few bytes, so the setup of the library's own loop would be most of their cost.
#[inline]
fn measure_match<'a>(
    dfa: &DFA,
    cache: &mut Cache,
    previous_byte: Option<u8>,
    bytes: impl ExactSizeIterator<Item = &'a u8>,
    next_byte: Option<u8>,
    is_earliest: bool,
) -> Option<usize> {
    let config = start::Config::new().anchored(Anchored::Yes).look_behind(previous_byte);
    let mut state = dfa.start_state(cache, &config).expect(INFALLIBLE);
    let (byte_count, mut match_length) = (bytes.len(), None);
    for (index, byte) in bytes.enumerate() {
        state = dfa.next_state(cache, state, *byte).expect(INFALLIBLE);
        if state.is_tagged() {
            match_length = state.is_match().then_some(index).or(match_length);
            if state.is_dead() || (is_earliest && match_length.is_some()) {
                return match_length;
            }
        }
    }
    advance_state(dfa, cache, state, next_byte).is_match().then_some(byte_count).or(match_length)
}

/// The state after `byte`, or after the end of the text. The DFA reports a match one such transition after its end.
#[inline]
pub fn advance_state(dfa: &DFA, cache: &mut Cache, state: LazyStateID, byte: Option<u8>) -> LazyStateID {
    match byte {
        Some(byte) => dfa.next_state(cache, state, byte),
        None => dfa.next_eoi_state(cache, state),
    }
    .expect(INFALLIBLE)
}

/// For each byte, whether an anchored match of `nfa` can start with it. Assertions such as `\b` are taken to hold.
fn find_first_bytes(nfa: &NFA) -> [bool; 256] {
    let mut first_bytes = [false; 256];
    let (mut pending, mut visited) = (vec![nfa.start_anchored()], HashSet::new());
    while let Some(id) = pending.pop() {
        let mut allow = |range: &thompson::Transition| first_bytes[range.start.into()..=range.end.into()].fill(true);
        match nfa.state(id) {
            _ if !visited.insert(id) => {}
            State::ByteRange { trans } => allow(trans),
            State::Sparse(sparse) => sparse.transitions.iter().for_each(allow),
            State::Look { next, .. } | State::Capture { next, .. } => pending.push(*next),
            State::Union { alternates } => pending.extend(alternates),
            State::BinaryUnion { alt1, alt2 } => pending.extend([alt1, alt2]),
            State::Fail => {}
            State::Dense(_) | State::Match { .. } => return [true; 256],
        }
    }
    first_bytes
}

/// Indexed by `Automaton::cache_index`.
type Caches = Vec<Option<Box<Cache>>>;

/// The caches of threads that have exited. A new thread takes one set, so it does not compute the same states again.
static IDLE_CACHES: Mutex<Vec<Caches>> = Mutex::new(Vec::new());

/// A shared pool would lock twice for each search, which costs more than a typical anchored search does.
struct ThreadCaches(Caches);

impl Drop for ThreadCaches {
    fn drop(&mut self) {
        if let Ok(mut idle_caches) = IDLE_CACHES.lock() {
            idle_caches.push(mem::take(&mut self.0));
        }
    }
}

thread_local! {
    static THREAD_CACHES: RefCell<ThreadCaches> =
        RefCell::new(ThreadCaches(IDLE_CACHES.lock().ok().and_then(|mut idle| idle.pop()).unwrap_or_default()));
}
