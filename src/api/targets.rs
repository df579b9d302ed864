//! Subscriptions, connectors and their deliveries.

use axum::{
    Json,
    extract::{RawQuery, State},
    http::{HeaderMap, StatusCode},
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::{Routes, parameters::SetupIdempotencyKey};
use crate::{
    domain::{
        input::{Field, Findings, Unknown},
        problem::Problem,
        target::{ConnectorRequest, SubscriptionRequest},
    },
    http::{
        extract::{App, Auth, Id, JsonBody, idempotency_headers},
        query::read_query,
    },
    service::{Collection, ConnectorView, Delivery, DeliveryFilter, Page, Paging, SubscriptionView, TestResult},
};

pub fn routes() -> Routes {
    // `/docs` keeps this order, so a deletion comes after the routes that need its target.
    let subscriptions = Routes::new()
        .routes(routes!(subscribe, list_subscriptions))
        .routes(routes!(rotate_secret))
        .routes(routes!(test_subscription))
        .routes(routes!(resend_to_subscription))
        .routes(routes!(get_subscription, unsubscribe));
    let connectors = Routes::new()
        .routes(routes!(connect, list_connectors))
        .routes(routes!(test_connector))
        .routes(routes!(resend_to_connector))
        .routes(routes!(get_connector, change_connector, disconnect));
    subscriptions.merge(connectors).routes(routes!(list_deliveries))
}

#[derive(ToSchema)]
struct Resend {
    /// Without it, all of the target's failed deliveries.
    event_id: Option<Uuid>,
}

impl Resend {
    fn read(body: Value) -> Result<Self, Problem> {
        Findings::check(|findings| {
            let mut fields = findings.root(body).object()?;
            let read_id = |field: Field<'_>| {
                field.as_str().and_then(|id| id.parse().ok()).or_else(|| field.invalid("must be an event's id"))
            };
            let event_id = fields.optional("event_id").and_then(read_id);
            fields.finish(Unknown::Refuse);
            Some(Self { event_id })
        })
    }
}

#[derive(Serialize, ToSchema)]
struct Resent {
    /// How many deliveries are now due.
    resent: u64,
}

/// The routes that both collections have.
macro_rules! collection {
    ($collection:ident, $view:ident, $all:tt => $list:ident: $views:ident, $one:tt => $get:ident: $find:ident, $delete:ident,
     $test_path:tt => $test:ident, $resend_path:tt => $resend:ident) => {
        /// List them, with each one's backlog
        #[utoipa::path(get, path = $all, tag = "Deliveries", params(Paging), responses((status = 200, description = "A page.", body = Page<$view>)))]
        async fn $list(State(service): App, Auth(caller): Auth, RawQuery(query): RawQuery) -> Result<Json<Page<$view>>, Problem> {
            read_query(query.as_deref(), Paging::read)?.of($all, service.$views(&caller).await?, |view| view.id.to_string()).map(Json)
        }

        /// Read one, without its secrets
        #[utoipa::path(get, path = $one, tag = "Deliveries", responses((status = 200, description = "Its settings and backlog.", body = $view)))]
        async fn $get(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<Json<$view>, Problem> {
            service.$find(&caller, &id).await.map(Json)
        }

        /// Delete one, with its pending deliveries
        #[utoipa::path(delete, path = $one, tag = "Deliveries", responses((status = 204, description = "Deleted.")))]
        async fn $delete(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<StatusCode, Problem> {
            service.delete_target(&caller, Collection::$collection, &id).await.map(|()| StatusCode::NO_CONTENT)
        }

        /// Test it now
        ///
        /// A subscription gets a test message. A connector's credentials and teams are checked.
        #[utoipa::path(post, path = $test_path, tag = "Deliveries", responses((status = 200, description = "How it went.", body = TestResult)))]
        async fn $test(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<Json<TestResult>, Problem> {
            service.test(&caller, Collection::$collection, &id).await.map(Json)
        }

        /// Send its failed deliveries again
        ///
        /// It also enables a target that answered 410 Gone, and ends the pause after a 429.
        #[utoipa::path(post, path = $resend_path, tag = "Deliveries", request_body = Resend, responses((status = 200, description = "Queued.", body = Resent)))]
        async fn $resend(State(service): App, Auth(caller): Auth, Id(id): Id, JsonBody(body): JsonBody) -> Result<Json<Resent>, Problem> {
            Ok(Json(Resent { resent: service.resend(&caller, Collection::$collection, &id, Resend::read(body)?.event_id).await? }))
        }
    };
}

collection!(Subscriptions, SubscriptionView, "/v1/subscriptions" => list_subscriptions: subscriptions,
    "/v1/subscriptions/{id}" => get_subscription: subscription, unsubscribe,
    "/v1/subscriptions/{id}/test" => test_subscription, "/v1/subscriptions/{id}/resend" => resend_to_subscription);
collection!(Connectors, ConnectorView, "/v1/connectors" => list_connectors: connectors,
    "/v1/connectors/{id}" => get_connector: connector, disconnect,
    "/v1/connectors/{id}/test" => test_connector, "/v1/connectors/{id}/resend" => resend_to_connector);

/// Subscribe a webhook, a Slack channel or a receiver of replies
///
/// It gets events from now on. Its address must be public, or within `HANDOFFD_ALLOW_TARGETS`.
/// Fill in `url` with the address of your receiver.
#[utoipa::path(post, path = "/v1/subscriptions", tag = "Deliveries", request_body = SubscriptionRequest, params(SetupIdempotencyKey),
    responses((status = 201, description = "The subscription, with its secret.", body = SubscriptionView)))]
async fn subscribe(
    State(service): App,
    Auth(caller): Auth,
    headers: HeaderMap,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Json<SubscriptionView>), Problem> {
    Ok((StatusCode::CREATED, Json(service.subscribe(&caller, body, idempotency_headers(&headers)).await?)))
}

/// Make a new signing secret
///
/// For 24 hours, deliveries are signed with the old one too.
#[utoipa::path(post, path = "/v1/subscriptions/{id}/rotate-secret", tag = "Deliveries",
    responses((status = 200, description = "The subscription, with its new secret.", body = SubscriptionView)))]
async fn rotate_secret(State(service): App, Auth(caller): Auth, Id(id): Id) -> Result<Json<SubscriptionView>, Problem> {
    service.rotate_secret(&caller, &id).await.map(Json)
}

/// Connect a helpdesk
///
/// The credentials and teams are checked with the helpdesk first. Fill in your own helpdesk's address, credentials
/// and ids.
#[utoipa::path(post, path = "/v1/connectors", tag = "Deliveries", request_body = ConnectorRequest,
    responses((status = 201, description = "The connector.", body = ConnectorView)))]
async fn connect(
    State(service): App,
    Auth(caller): Auth,
    JsonBody(body): JsonBody,
) -> Result<(StatusCode, Json<ConnectorView>), Problem> {
    Ok((StatusCode::CREATED, Json(service.connect(&caller, body).await?)))
}

/// Change a connector
///
/// Takes any fields of a new connector; the others stay. A new `url` needs the credentials again.
/// Fill in the secret with which your helpdesk signs its webhooks.
#[utoipa::path(patch, path = "/v1/connectors/{id}", tag = "Deliveries", request_body(content = Object, example = json!({"callback_secret": "..."})),
    responses((status = 200, description = "The connector.", body = ConnectorView)))]
async fn change_connector(
    State(service): App,
    Auth(caller): Auth,
    Id(id): Id,
    JsonBody(body): JsonBody,
) -> Result<Json<ConnectorView>, Problem> {
    service.change_connector(&caller, &id, body).await.map(Json)
}

/// List the deliveries that have failed, with the reason
#[utoipa::path(get, path = "/v1/deliveries", tag = "Deliveries", params(DeliveryFilter, Paging),
    responses((status = 200, description = "A page of deliveries, retrying or given up.", body = Page<Delivery>)))]
async fn list_deliveries(
    State(service): App,
    Auth(caller): Auth,
    RawQuery(query): RawQuery,
) -> Result<Json<Page<Delivery>>, Problem> {
    let (filter, paging) = read_query(query.as_deref(), |fields| (DeliveryFilter::read(fields), Paging::read(fields)))?;
    service.failed_deliveries(&caller, &filter, &paging).await.map(Json)
}
