//! The steps around every request. They are one layer, since each layer costs a boxed future for every request.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{admission::Admission, common_headers, request_log::RequestLog};
use crate::service::{Service, timeouts};

pub async fn around_request(
    State(shared): State<Arc<(Arc<Service>, Admission)>>,
    request: Request,
    next: Next,
) -> Response {
    let (service, admission) = &*shared;
    let began = Instant::now();
    let log = RequestLog::start(&request);
    let accept = request.headers().get(header::ACCEPT).cloned();
    let mut response = match admission.admit(&request).await {
        Ok(admitted) => {
            let response = timeouts::with_request_budget(began.elapsed(), next.run(request)).await;
            admitted.count_until_sent(response).await.into_response()
        }
        // An unread body ends the connection, and a client's pool must be told so.
        Err(problem) => ([(header::CONNECTION, "close")], problem).into_response(),
    };
    log.finish(&mut response, began.elapsed(), &service.metrics);
    common_headers::add(response.headers_mut(), accept.as_ref());
    response
}
