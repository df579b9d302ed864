//! The HTTP client for all outbound calls, with SSRF protection. Addresses are filtered inside the DNS resolver, so the
//! address that was checked is the one that the client connects to.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use ipnet::IpNet;
use reqwest::{
    Client, Method, RequestBuilder, Response,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};
use url::{Host, Url};

use super::{CallError, RetryPolicy};
use crate::domain::{problem::Problem, target::is_allowed};

const TIMEOUT: Duration = Duration::from_secs(15);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// Allows public addresses, and the private networks listed in `HANDOFFD_ALLOW_TARGETS`.
#[derive(Clone)]
struct AddressFilter(Arc<[IpNet]>);

impl AddressFilter {
    fn check(&self, addresses: impl IntoIterator<Item = IpAddr>) -> Result<(), String> {
        match addresses.into_iter().find(|address| !is_allowed(*address, &self.0)) {
            Some(address) => {
                Err(format!("leads to {address}, which is not a public address; HANDOFFD_ALLOW_TARGETS can allow it"))
            }
            None => Ok(()),
        }
    }

    /// Keeps the allowed addresses from a DNS lookup. Fails if the lookup found only forbidden addresses.
    fn filter(&self, mut found: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, String> {
        let verdict = self.check(found.iter().map(SocketAddr::ip));
        found.retain(|address| is_allowed(address.ip(), &self.0));
        if found.is_empty() { verdict.map(|()| found) } else { Ok(found) }
    }
}

impl Resolve for AddressFilter {
    fn resolve(&self, name: Name) -> Resolving {
        let address_filter = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            Ok(Box::new(address_filter.filter(found).map_err(|refusal| format!("the URL {refusal}"))?.into_iter())
                as Addrs)
        })
    }
}

fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

#[derive(Clone)]
pub struct Outbound {
    address_filter: AddressFilter,
    /// Built on first use, so that a service with no targets needs no certificate store.
    client: Arc<OnceLock<reqwest::Result<Client>>>,
}

impl Outbound {
    pub fn new(allowed: Vec<IpNet>) -> Self {
        Self { address_filter: AddressFilter(allowed.into()), client: Arc::default() }
    }

    pub fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, CallError> {
        let refused = |reason: String| CallError::new(RetryPolicy::Retry, reason);
        let url = Url::parse(url).map_err(|error| refused(format!("the URL is not valid: {error}")))?;
        // A literal address never reaches the resolver.
        self.address_filter.check(literal_address(&url)).map_err(|refusal| refused(format!("the URL {refusal}")))?;
        let client = self.client.get_or_init(|| {
            // A proxy or a redirect would choose an address that was never checked.
            let builder =
                Client::builder().dns_resolver(self.address_filter.clone()).no_proxy().redirect(Policy::none());
            builder.timeout(TIMEOUT).user_agent(concat!("handoffd/", env!("CARGO_PKG_VERSION"))).build()
        });
        Ok(client.as_ref().map_err(|error| refused(format!("cannot set up TLS: {error}")))?.request(method, url))
    }

    /// Checks a target's URL when the target is saved. A host name that does not resolve yet is accepted, because the
    /// resolver checks it again on every connection.
    pub async fn check(&self, url: &str) -> Result<(), Problem> {
        let url = Url::parse(url).map_err(|_| Problem::invalid_field("/url", "is not a URL"))?;
        let found = match literal_address(&url) {
            Some(address) => vec![(address, 0).into()],
            None => {
                let lookup = tokio::time::timeout(
                    LOOKUP_TIMEOUT,
                    tokio::net::lookup_host((url.host_str().unwrap_or_default(), 0)),
                );
                lookup.await.into_iter().flatten().flatten().collect()
            }
        };
        self.address_filter.filter(found).map(drop).map_err(|refusal| Problem::invalid_field("/url", &refusal))
    }
}

/// Reads a response's body. Fails if the body is larger than `limit` bytes.
pub async fn read_body(mut response: Response, limit: usize) -> Result<Vec<u8>, CallError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(CallError::new(RetryPolicy::Retry, format!("the answer is larger than {limit} bytes")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
