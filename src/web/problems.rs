//! Error messages for people. A `Problem`'s own `detail` is written for models and programs.

use crate::{
    domain::problem::{Code, Problem},
    render::findings::describe_detail,
};

pub fn describe(problem: &Problem) -> String {
    match problem.code {
        Code::Unavailable => {
            "handoffd cannot answer just now. If you were saving something, it may or may not be stored. Try again in a moment."
        }
        Code::UnknownTicket => "There is no such ticket, or it is at a desk that you do not see. Try the queue's search.",
        Code::UnknownDesk => "There is no such desk, or you do not see it.",
        Code::IdempotencyConflict => "This form was already sent once, with other content. Check the ticket, then send it again.",
        Code::NoReplyRoute => "The reply was not sent, because no connector or reply subscription covers this ticket. An admin can add one.",
        Code::BodyTooLarge => "That is too much text. Shorten it and try again.",
        Code::Internal => "Something went wrong in handoffd. Try again, and tell an admin if it keeps happening.",
        _ if problem.errors.is_empty() => return problem.detail.replace('`', "\""),
        _ => return problem.errors.iter().map(|fault| describe_detail(&fault.pointer, &fault.detail)).collect::<Vec<_>>().join(" "),
    }
    .into()
}
