//! Turns domain values into output: notes for people, CSV exports, and tool schemas for models.

pub mod export;
pub mod findings;
pub mod note;
pub mod scorecard;
pub mod tools;
