//! Wiring: the database, the service, its background tasks, the listener, and an orderly end.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use axum::{Router, middleware};
use tokio::{
    net::{TcpListener, lookup_host},
    task::JoinSet,
};

use crate::{
    api,
    config::Config,
    delivery,
    domain::problem::{Code, Problem},
    embedded::Postgres,
    first_keys,
    http::{admission::Admission, listener, middleware::around_request},
    mcp,
    outbound::Outbound,
    secret_key::SecretKey,
    service::Service,
    store::{Cipher, KeyError, Store, WallClock},
    web,
};

/// Within about this time, timers fire and a replica learns of the other replicas' settings and events.
const TASK_INTERVAL: Duration = Duration::from_millis(250);
/// Longer, because each run rewrites rows of sums. A scorecard is exact however late the roll-up runs.
const ROLL_UP_INTERVAL: Duration = Duration::from_secs(1);
const TIDY_INTERVAL: Duration = Duration::from_secs(2);

pub struct Server {
    pub address: SocketAddr,
    service: Arc<Service>,
    retention: Option<chrono::TimeDelta>,
    listener: TcpListener,
    _private_postgres: Option<Postgres>,
}

impl Server {
    pub async fn start(config: &Config, clock: WallClock) -> anyhow::Result<Self> {
        let cannot_listen = || format!("cannot listen on {}; HANDOFFD_LISTEN takes a free host:port", config.listen);
        let candidates: Vec<_> = lookup_host(&config.listen).await.with_context(cannot_listen)?.collect();
        if config.database_url.is_none()
            && !config.embedded
            && let Some(address) = candidates.iter().find(|address| !address.ip().is_loopback())
        {
            bail!(
                "DATABASE_URL is not set and {address} is not loopback. Replicas with a private Postgres each would not share \
                 the lock. Set DATABASE_URL, or pass --embedded if this is the only instance"
            );
        }
        let listener = TcpListener::bind(&*candidates).await.with_context(cannot_listen)?;
        let address = listener.local_addr()?;
        let (allowed_targets, retention, idle_after) =
            (config.allowed_targets()?, config.retention()?, config.idle_after()?);
        let connections = config.connections()?;
        let (url, private_postgres) = open_database(config).await?;
        let public_url = config.public_url.clone().unwrap_or_else(|| local_url(address));
        let key = SecretKey::find_or_make(config)?;
        let cipher = Arc::new(Cipher::new(key.as_ref().map(|key| &*key.text), config.old_secret_key.as_deref()));
        let store = Store::open(&url, connections, clock, idle_after, cipher.clone()).await.inspect_err(|error| {
            if let Some(key) = key.as_ref().filter(|_| error.is::<KeyError>()) {
                key.discard_if_new();
            }
        })?;
        let service =
            Arc::new(Service::new(store, Outbound::new(allowed_targets), config.admin_key.as_deref(), &public_url));
        if config.admin_key.is_none() {
            first_keys::ensure(&service, &config.data_dir()?).await?;
            // A secret key is made only in a folder that holds keys.env or Postgres, and keys.env may be new.
            if key.is_none()
                && let Some(key) = SecretKey::find_or_make(config)?
            {
                cipher.adopt(&key.text);
            }
        }
        Ok(Self { address, service, retention, listener, _private_postgres: private_postgres })
    }

    /// Serves until `stop`, then answers what it has accepted.
    pub async fn run(self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let service = self.service;
        let mut periodic = PeriodicTasks { service: service.clone(), tasks: JoinSet::new() };
        periodic.spawn("timers", TASK_INTERVAL, |service| async move { service.fire_timers().await });
        periodic.spawn("caches", TASK_INTERVAL, |service| async move { service.catch_up().await });
        periodic.spawn("feed_head", TASK_INTERVAL, |service| async move { service.follow_write().await });
        periodic.spawn("pools", TIDY_INTERVAL, |service| async move { service.tidy_connections().await });
        periodic.spawn("tallies", ROLL_UP_INTERVAL, |service| async move { service.roll_up_tallies().await });
        periodic.spawn("erasures", TASK_INTERVAL, |service| async move { service.complete_erasures().await });
        if let Some(retention) = self.retention {
            periodic.spawn("retention", TASK_INTERVAL, move |service| async move {
                service.expire_tickets(retention).await
            });
        }
        let delivering = tokio::spawn(delivery::run(service.clone()));

        let serving = tokio::spawn(listener::serve(self.listener, router(service.clone()), service.stopping.clone()));
        tracing::info!(url = local_url(self.address), "listening");
        stop.await;
        tracing::info!("shutting down");
        service.stopping.cancel();
        serving.await?;
        periodic.tasks.shutdown().await;
        delivering.await?;
        Ok(())
    }
}

pub async fn open_database(config: &Config) -> anyhow::Result<(String, Option<Postgres>)> {
    if let Some(url) = &config.database_url {
        return Ok((url.clone(), None));
    }
    let data_dir = config.data_dir()?;
    let sources = config.postgres_sources();
    let postgres = tokio::task::spawn_blocking(move || Postgres::start_with(&data_dir, &sources)).await??;
    Ok((postgres.url(), Some(postgres)))
}

pub fn local_url(address: SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => format!("http://localhost:{}", address.port()),
        false => format!("http://{address}"),
    }
}

fn router(service: Arc<Service>) -> Router {
    let wrong_method = async || {
        Problem::new(
            Code::MethodNotAllowed,
            "This route does not take that method; the Allow header has those that it does.",
        )
    };
    let ((api, api_classes), (pages, page_classes)) = (api::router(service.clone()), web::router());
    let admission = Admission::new(api_classes.into_iter().chain(page_classes));
    api.merge(mcp::router())
        .merge(pages)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(Arc::new((service.clone(), admission)), around_request))
        .with_state(service)
}

struct PeriodicTasks {
    service: Arc<Service>,
    tasks: JoinSet<()>,
}

impl PeriodicTasks {
    fn spawn<F: Future<Output = Result<bool, Problem>> + Send + 'static>(
        &mut self,
        name: &'static str,
        interval: Duration,
        task: impl Fn(Arc<Service>) -> F + Copy + Send + Sync + 'static,
    ) {
        let service = self.service.clone();
        self.tasks
            .spawn(service.supervisor.clone().supervise(name, move || repeat_every(interval, service.clone(), task)));
    }
}

/// Runs a task again at once while it has more to do. Its failures were logged where they arose.
async fn repeat_every<F: Future<Output = Result<bool, Problem>>>(
    interval: Duration,
    service: Arc<Service>,
    task: impl Fn(Arc<Service>) -> F,
) {
    loop {
        match task(service.clone()).await {
            Ok(true) => {}
            Ok(false) => tokio::time::sleep(interval).await,
            Err(_) => tokio::time::sleep(interval.max(TASK_INTERVAL * 4)).await,
        }
    }
}
