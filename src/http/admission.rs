//! Limits the requests that are under way, from before a body is read until the answer is sent. Each API key has
//! its own limit within the total, so a client that loops or stalls delays only itself.
//!
//! tower's `ConcurrencyLimit` does not fit: it has one limit for all callers, and counts every request as one.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    body::{Bytes, HttpBody, to_bytes},
    extract::{MatchedPath, Request},
    http::{HeaderValue, header::COOKIE},
    response::Response,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::extract::{MAX_BODY, bearer_key};
use crate::domain::problem::Problem;

/// A request takes one permit, and one more for each this many bytes of its body.
const BYTES_PER_PERMIT: u64 = 8 * 1024;
/// A page may be megabytes, and lists share a few database connections with the check of keys.
const PERMITS_PER_LIST: u32 = 16;
const PERMITS_PER_KEY: u32 = 256;
const PERMITS: u32 = 2_048;
/// In bytes, of answers to reads that their clients have not read yet.
const UNSENT_PER_KEY: u32 = 32 * 1024 * 1024;
const UNSENT: u32 = 128 * 1024 * 1024;
/// Past this, the limiters of idle keys are dropped. It is well above the listener's limit on connections.
const MAX_LIMITERS: usize = 8_192;
const ADMISSION_TIMEOUT: Duration = Duration::from_millis(900);

/// How a route's requests are counted. A route is given its class where it is registered.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum RouteClass {
    /// Counted against the API key, by the size of the body.
    #[default]
    Api,
    /// Like `Api`, and a refusal tells the agent not to write.
    Gate,
    /// Takes the permits of a list.
    List,
    /// Never waits, so that overload does not look like a dead process.
    Probe,
    /// Counted against the session cookie.
    Page,
    /// Reads its body before it knows the sender. All such requests share one limit, whatever headers they carry.
    Anonymous,
}

/// Routes by their patterns, such as `/v1/tickets/{id}`.
pub type RouteClasses = Vec<(String, RouteClass)>;

pub struct Admission {
    classes: HashMap<String, RouteClass>,
    total: Limiter,
    /// By a hash of the credential, which has not been checked yet and may be of any length.
    by_key: Mutex<HashMap<u64, Limiter>>,
    hasher: RandomState,
}

#[derive(Clone)]
struct Limiter {
    permits: Arc<Semaphore>,
    unsent: Arc<Semaphore>,
}

impl Limiter {
    fn new(permits: u32, unsent: u32) -> Self {
        Self { permits: Semaphore::new(permits as usize).into(), unsent: Semaphore::new(unsent as usize).into() }
    }

    /// A waiting request and a permit each hold a reference to their semaphore.
    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.permits) > 1 || Arc::strong_count(&self.unsent) > 1
    }
}

impl Admission {
    pub fn new(classes: impl IntoIterator<Item = (String, RouteClass)>) -> Self {
        let (classes, total) = (classes.into_iter().collect(), Limiter::new(PERMITS, UNSENT));
        Self { classes, total, by_key: Mutex::default(), hasher: RandomState::new() }
    }

    fn limiter_of(&self, credential: Option<&[u8]>) -> Limiter {
        let hash = self.hasher.hash_one(credential);
        let mut by_key = self.by_key.lock().unwrap();
        if by_key.len() >= MAX_LIMITERS {
            by_key.retain(|_, limiter| limiter.is_in_use());
        }
        by_key.entry(hash).or_insert_with(|| Limiter::new(PERMITS_PER_KEY, UNSENT_PER_KEY)).clone()
    }

    pub fn admit<'a>(&'a self, request: &Request) -> impl Future<Output = Result<Admitted<'a>, Problem>> + use<'a> {
        let route = request.extensions().get::<MatchedPath>();
        let class = route.and_then(|route| self.classes.get(route.as_str())).copied().unwrap_or_default();
        let bytes = request.body().size_hint().upper().unwrap_or(MAX_BODY as u64);
        let needed = match class {
            RouteClass::Probe => 0,
            RouteClass::List => PERMITS_PER_LIST,
            _ => (1 + bytes / BYTES_PER_PERMIT).min(PERMITS_PER_KEY.into()) as u32,
        };
        let own = self.limiter_of(match class {
            RouteClass::Anonymous => None,
            RouteClass::Page => request.headers().get(COOKIE).map(HeaderValue::as_bytes),
            _ => bearer_key(request.headers()).ok().map(str::as_bytes),
        });
        let (total, is_read) = (&self.total, request.method().is_safe());
        async move {
            let take = |limiter: &Limiter| limiter.permits.clone().acquire_many_owned(needed);
            let both = async { Some([take(&own).await.ok()?, take(total).await.ok()?]) };
            let permits = tokio::time::timeout(ADMISSION_TIMEOUT, both).await.ok().flatten();
            permits.map(|permits| Admitted { own, total, permits, is_read }).ok_or_else(|| {
                let problem =
                    Problem::unavailable("handoffd is overloaded, or this key has too many requests under way.");
                if class == RouteClass::Gate { problem.gate_closed() } else { problem }
            })
        }
    }
}

/// Holds a request's permits, from its key's limiter and from the total.
pub struct Admitted<'a> {
    own: Limiter,
    total: &'a Limiter,
    permits: [OwnedSemaphorePermit; 2],
    is_read: bool,
}

impl Admitted<'_> {
    /// A large answer stays in memory until its client has read it, so it counts that long. A read
    /// whose answer does not fit is refused. A write has happened, and keeps its permits instead.
    pub async fn count_until_sent(self, response: Response) -> Result<Response, Problem> {
        let Some(size) = response.body().size_hint().exact().filter(|size| *size >= BYTES_PER_PERMIT) else {
            return Ok(response);
        };
        let take = |limiter: &Limiter| {
            let taken = limiter.unsent.clone().try_acquire_many_owned(size.min(UNSENT_PER_KEY.into()) as u32);
            taken
                .map_err(|_| Problem::unavailable("Too many large answers are waiting for their clients to read them."))
        };
        let _held = if self.is_read { [take(&self.own)?, take(self.total)?] } else { self.permits };
        let (head, body) = response.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.map_err(|_| Problem::internal())?;
        Ok(Response::from_parts(head, Bytes::from_owner(Unsent { bytes, _held }).into()))
    }
}

struct Unsent {
    bytes: Bytes,
    _held: [OwnedSemaphorePermit; 2],
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn made_up_keys_do_not_pile_up_or_reset_a_key_that_is_at_its_limit() {
        let admission = Admission::new([]);
        let _held = admission.limiter_of(Some(b"busy")).permits.try_acquire_many_owned(PERMITS_PER_KEY).unwrap();
        for key in 0..3 * MAX_LIMITERS {
            let limiter = admission.limiter_of(Some(&key.to_be_bytes()));
            assert_eq!(limiter.permits.available_permits(), PERMITS_PER_KEY as usize);
        }
        assert!(admission.by_key.lock().unwrap().len() <= MAX_LIMITERS);
        assert_eq!(admission.limiter_of(Some(b"busy")).permits.available_permits(), 0);
    }
}
