//! Pages and their cursors. A cursor holds a position in the list's order, so it never expires.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::domain::{
    input::Object,
    problem::{Code, Problem},
};

use crate::store::Fetched;

const MAX_LIMIT: u32 = 500;

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Pass it as `cursor`. Null on a list's last page; the feed always has one.
    pub next_cursor: Option<String>,
    /// There is more to read now, even if this page is short.
    pub has_more: bool,
}

#[derive(Clone, Debug, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    #[param(required = false, minimum = 1, maximum = 500, default = 50)]
    pub limit: usize,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn read(fields: &mut Object<'_>) -> Self {
        let limit = fields.optional("limit").and_then(|field| field.count()).unwrap_or(50);
        if !(1..=MAX_LIMIT).contains(&limit) {
            fields.invalid("limit", &format!("must be from 1 to {MAX_LIMIT}"));
        }
        Self { limit: limit as usize, cursor: fields.optional("cursor").and_then(|field| field.line(8_000)) }
    }

    /// Decodes the cursor. It holds the name of its list, so a cursor of another list is refused.
    pub(super) fn after<P: DeserializeOwned>(&self, list: &str) -> Result<Option<P>, Problem> {
        let decode = |cursor: &String| {
            let json = String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
            // No id holds a NUL, and Postgres takes none.
            let (made_for, position): (String, P) =
                serde_json::from_str(&json).ok().filter(|_| !json.replace(r"\\", "").contains(r"\u0000"))?;
            (made_for == list).then_some(position)
        };
        self.cursor.as_ref().map(|cursor| decode(cursor).ok_or_else(invalid_cursor)).transpose()
    }

    /// Makes a page. Callers fetch one item more than the limit, which shows whether there are more.
    pub(super) fn cut<T, P: Serialize>(
        &self,
        list: &str,
        items: impl Into<Fetched<T>>,
        position: impl Fn(&T) -> P,
    ) -> Page<T> {
        let Fetched { mut items, truncated } = items.into();
        let has_more = truncated || items.len() > self.limit;
        items.truncate(self.limit);
        let next_cursor = items.last().filter(|_| has_more).map(|last| cursor(list, &position(last)));
        Page { data: items, next_cursor, has_more }
    }

    /// A page of a list that is held in memory.
    pub fn of<T>(&self, list: &str, mut items: Vec<T>, id: impl Fn(&T) -> String) -> Result<Page<T>, Problem> {
        let after: Option<String> = self.after(list)?;
        items.retain(|item| Some(id(item)) > after);
        items.sort_by_cached_key(&id);
        Ok(self.cut(list, items, id))
    }
}

impl<T> Page<T> {
    pub(super) fn map<U>(self, view: impl FnMut(T) -> Option<U>) -> Page<U> {
        Page {
            data: self.data.into_iter().filter_map(view).collect(),
            next_cursor: self.next_cursor,
            has_more: self.has_more,
        }
    }
}

pub(super) fn invalid_cursor() -> Problem {
    Problem::new(
        Code::BadRequest,
        "`cursor` is not a `next_cursor` of this list. Leave it out to start from the beginning.",
    )
}

pub(super) fn cursor(list: &str, position: &impl Serialize) -> String {
    URL_SAFE_NO_PAD.encode(serde_json::to_vec(&(list, position)).expect("positions are plain values"))
}
