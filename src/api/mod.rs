//! The REST API. A handler decodes, calls one operation and answers. Each route is registered with
//! its OpenAPI entry, so `openapi.yaml` is made from the router itself.

mod actions;
mod audit;
mod callbacks;
mod desks;
mod docs;
mod erasures;
mod evaluations;
mod examples;
mod feed;
mod gate;
mod health;
mod keys;
mod lists;
mod metrics;
mod openapi;
mod parameters;
mod scorecard;
mod targets;
mod tickets;
mod tool_schemas;
mod tools;
mod write_queries;

use std::sync::Arc;

use axum::{Router, middleware};
use utoipa_axum::router::OpenApiRouter;

use crate::{
    domain::problem::{Code, Problem},
    http::{
        admission::{RouteClass, RouteClasses},
        extract,
    },
    service::Service,
};

type Routes = OpenApiRouter<Arc<Service>>;

/// In the order in which `/docs` lists them, each with the way its requests are counted for admission.
fn groups() -> [(Routes, RouteClass); 16] {
    use RouteClass::*;
    [
        (tickets::routes(), Api),
        (gate::routes(), Gate),
        (tools::routes(), Api),
        (actions::routes(), Api),
        (lists::routes(), List),
        (feed::routes(), Api),
        (erasures::routes(), Api),
        (scorecard::routes(), Api),
        (evaluations::routes(), Api),
        (desks::routes(), Api),
        (keys::routes(), Api),
        (targets::routes(), Api),
        (callbacks::routes(), Anonymous),
        (audit::routes(), Api),
        (metrics::routes(), Api),
        (health::routes(), Probe),
    ]
}

fn routes() -> (Router<Arc<Service>>, serde_json::Value, RouteClasses) {
    let (mut all, mut classes) = (Routes::with_openapi(openapi::preamble()), RouteClasses::new());
    for (group, class) in groups() {
        classes.extend(group.get_openapi().paths.paths.keys().map(|path| (path.clone(), class)));
        all = all.merge(group);
    }
    let (router, spec) = all.split_for_parts();
    (router, openapi::complete(spec), classes)
}

fn to_yaml(spec: &serde_json::Value) -> String {
    yaml_serde::to_string(spec).expect("the spec is plain data")
}

pub fn openapi_yaml() -> String {
    to_yaml(&routes().1)
}

pub(crate) fn router(service: Arc<Service>) -> (Router<Arc<Service>>, RouteClasses) {
    let (routes, spec, classes) = routes();
    let no_route = async |_: extract::Auth| {
        Problem::new(Code::NotFound, "There is no such route; /docs lists them. Percent-encode a ticket id in a path.")
    };
    let routes = routes.route_layer(middleware::from_fn_with_state(service, write_queries::refuse_unknown));
    (routes.merge(docs::router(to_yaml(&spec))).fallback(no_route), classes)
}
