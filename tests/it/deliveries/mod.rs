//! Webhooks, Slack and relayed replies, each against a server on loopback.

mod connector_settings;
mod crashes;
mod erasure;
mod fan_out;
mod guard;
pub mod receiver;
mod relay;
mod reply_health;
mod retries;
mod takeovers;
mod webhooks;

use axum::Router;

use crate::support::App;

/// A service that may deliver to loopback.
pub async fn app() -> App {
    App::start_with(|config| config.allow_targets = Some("127.0.0.0/8".into())).await
}

/// Serves a receiver or a mock until the test ends, and returns its base URL.
pub async fn listen(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, router).await });
    url
}
