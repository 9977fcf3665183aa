//! What people and assistants write down. A kind of record is a type that implements [`Record`];
//! the functions here keep every kind.

pub mod advice;
pub mod assistant;
mod child;
pub mod dashboards;
pub mod knowledge;
pub mod map;
mod memo;
pub mod notes;
pub mod photos;
pub mod picture;
pub mod plots;
pub mod programs;
pub mod schedule;
pub mod sources;
pub mod subject;
mod table;
#[cfg(test)]
mod tests;
pub mod words;

pub use memo::Rows;
pub use table::{
    Record, RecordId, Row, Stamp, TABLE, change, create, delete, get, is_taken, list, list_where,
};
