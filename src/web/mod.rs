//! The pages under `/desk`. Each decodes a request, calls the same operations as the API, and renders HTML. The pages
//! work without JavaScript, which only localises times, refreshes content and guards against double clicks.

mod form;
mod layout;
mod parts;
mod problems;
mod queue;
mod scorecard;
mod session;
mod sign_in;
mod ticket;

use std::sync::Arc;

use axum::{
    Router,
    http::HeaderMap,
    response::Redirect,
    routing::{MethodRouter, get},
};

use self::{layout::ErrorPage, session::Session};
use crate::{
    domain::problem::{Code, Problem},
    http::{
        admission::{RouteClass, RouteClasses},
        answer::Tagged,
    },
    service::Service,
};

const QUEUE: &str = "/desk";
const REASSIGN: &str = "/desk/move";
const SCORECARD: &str = "/desk/scorecard";
const SCORECARD_TICKETS: &str = "/desk/scorecard/tickets";
const SIGN_IN: &str = "/desk/sign-in";
const SIGN_OUT: &str = "/desk/sign-out";
const STYLE: &str = "/desk/static/desk.css";
const SCRIPT: &str = "/desk/static/desk.js";
const TICKET_SCRIPT: &str = "/desk/static/ticket.js";
const ICON: &str = "/desk/static/icon.svg";

pub fn router() -> (Router<Arc<Service>>, RouteClasses) {
    let to_queue = || get(async || Redirect::to(QUEUE));
    let pages = [
        (QUEUE, get(queue::show)),
        (REASSIGN, get(queue::reassign::show).post(queue::reassign::submit)),
        ("/desk/tickets/{id}", get(ticket::show).post(ticket::act)),
        (SCORECARD, get(scorecard::show)),
        (SCORECARD_TICKETS, get(scorecard::tickets::show)),
        (SIGN_IN, get(sign_in::show).post(sign_in::submit)),
        (SIGN_OUT, to_queue().post(sign_in::sign_out)),
        (STYLE, asset("text/css; charset=utf-8", include_str!("assets/desk.css"))),
        (SCRIPT, asset("text/javascript; charset=utf-8", include_str!("assets/desk.js"))),
        (TICKET_SCRIPT, asset("text/javascript; charset=utf-8", include_str!("assets/ticket.js"))),
        (ICON, asset("image/svg+xml", include_str!("assets/icon.svg"))),
        ("/", to_queue()),
        ("/desk/", to_queue()),
        ("/desk/{*unknown}", get(unknown)),
    ];
    let class = |path| if path == SIGN_IN { RouteClass::Anonymous } else { RouteClass::Page };
    let classes = pages.iter().map(|&(path, _)| (path.into(), class(path))).collect();
    (pages.into_iter().fold(Router::new(), |router, (path, page)| router.route(path, page)), classes)
}

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Arc<Service>> {
    get(async move |headers: HeaderMap| Tagged::new(media_type, text).or_not_modified(&headers))
}

async fn unknown(session: Session) -> ErrorPage {
    session.error_page(Problem::new(Code::NotFound, "There is no page at this address."))
}
