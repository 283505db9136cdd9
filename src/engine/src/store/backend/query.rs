//! One statement, run on either database.

use std::borrow::Cow;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use infi_domain::id::{DeliveryId, EventId};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Arguments, AssertSqlSafe, FromRow};
use tokio::sync::OwnedMutexGuard;

use super::postgres;
use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey, TargetId};
use crate::store::{Snapshot, Store};

/// A null keeps its type, which PostgreSQL needs.
#[derive(Clone, Debug)]
pub enum Value {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Bytes>),
    /// For `= ANY($n)`.
    Ints(Vec<i64>),
}

macro_rules! values {
    ($($kind:ty => |$value:ident| $made:expr,)*) => {$(
        impl From<$kind> for Value {
            fn from($value: $kind) -> Self {
                $made
            }
        }
    )*};
}

values! {
    i64 => |value| Self::Int(Some(value)),
    bool => |value| Self::Int(Some(value.into())),
    Option<i64> => |value| Self::Int(value),
    &str => |value| Self::Text(Some(value.to_owned())),
    String => |value| Self::Text(Some(value)),
    Option<String> => |value| Self::Text(value),
    Option<&str> => |value| Self::Text(value.map(str::to_owned)),
    Bytes => |value| Self::Bytes(Some(value)),
    Vec<u8> => |value| Self::Bytes(Some(value.into())),
    Option<Vec<u8>> => |value| Self::Bytes(value.map(Bytes::from)),
    MerchantKey => |value| value.0.into(),
    Option<MerchantKey> => |value| Self::Int(value.map(i64::from)),
    TargetId => |value| value.0.into(),
    GroupId => |value| value.0.into(),
    EventId => |value| value.0.into(),
    DeliveryId => |value| value.0.into(),
}

impl<Id: Copy + Into<i64>> From<&[Id]> for Value {
    fn from(ids: &[Id]) -> Self {
        Self::Ints(ids.iter().copied().map(Into::into).collect())
    }
}

pub enum Tx {
    /// The guard is this process's turn at SQLite's one writer.
    Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>, OwnedMutexGuard<()>),
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>),
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(tx, _turn) => Ok(tx.commit().await?),
            Self::Postgres(tx) => postgres::in_time(tx.commit()).await,
        }
    }
}

/// Where a statement runs: on a pooled reader, inside a transaction, or in a snapshot.
pub enum Link<'a> {
    Reader(&'a Store),
    Within(&'a mut Tx),
    Snapshot(&'a mut Snapshot),
}

impl<'a> From<&'a mut Snapshot> for Link<'a> {
    fn from(snapshot: &'a mut Snapshot) -> Self {
        Self::Snapshot(snapshot)
    }
}

impl<'a> From<&'a Store> for Link<'a> {
    fn from(store: &'a Store) -> Self {
        Self::Reader(store)
    }
}

impl<'a> From<&'a mut Tx> for Link<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        Self::Within(tx)
    }
}

pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> {}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Row for T {}

enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

pub struct Sql {
    text: Cow<'static, str>,
    values: Vec<Value>,
}

/// `text` is ours alone: whatever comes from outside goes through `bind`.
pub fn sql(text: impl Into<Cow<'static, str>>) -> Sql {
    Sql { text: text.into(), values: Vec::new() }
}

impl Sql {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub async fn all<'a, T: Row>(self, link: impl Into<Link<'a>>) -> Result<Vec<T>> {
        let rows: sqlx::Result<_> = match self.fetch(link.into()).await? {
            Rows::Sqlite(rows) => rows.iter().map(T::from_row).collect(),
            Rows::Postgres(rows) => rows.iter().map(T::from_row).collect(),
        };
        Ok(rows?)
    }

    /// For a statement whose last parameter is a list of keys. With no key, it spares the round trip.
    pub async fn among<T: Row>(self, keys: &[impl Copy + Into<i64>], store: &Store) -> Result<Vec<T>> {
        if keys.is_empty() { Ok(Vec::new()) } else { self.bind(keys).all(store).await }
    }

    pub async fn optional<'a, T: Row>(self, link: impl Into<Link<'a>>) -> Result<Option<T>> {
        Ok(self.all(link).await?.pop())
    }

    pub async fn one<'a, T: Row>(self, link: impl Into<Link<'a>>) -> Result<T> {
        Ok(self.optional(link).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    pub async fn scalar<'a, T>(self, link: impl Into<Link<'a>>) -> Result<T>
    where
        (T,): Row,
    {
        Ok(self.one::<(T,)>(link).await?.0)
    }

    pub async fn column<'a, T>(self, link: impl Into<Link<'a>>) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        Ok(self.all::<(T,)>(link).await?.into_iter().map(|(value,)| value).collect())
    }

    pub async fn has_row<'a>(self, link: impl Into<Link<'a>>) -> Result<bool> {
        Ok(!self.all::<()>(link).await?.is_empty())
    }

    /// Tells how many rows it changed.
    pub fn run(self, tx: &mut Tx) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            Ok(match tx {
                Tx::Sqlite(tx, _) => self.for_sqlite()?.execute(&mut **tx).await?.rows_affected(),
                Tx::Postgres(tx) => postgres::in_time(self.for_postgres()?.execute(&mut **tx)).await?.rows_affected(),
            })
        })
    }

    /// Boxed, like `run`: sqlx's futures take tens of kilobytes, and every caller's would hold and copy one.
    fn fetch(self, link: Link<'_>) -> BoxFuture<'_, Result<Rows>> {
        Box::pin(async move {
            Ok(match link {
                Link::Reader(Store::Sqlite(sqlite)) => {
                    Rows::Sqlite(self.for_sqlite()?.fetch_all(&sqlite.readers).await?)
                }
                Link::Within(Tx::Sqlite(tx, _)) => Rows::Sqlite(self.for_sqlite()?.fetch_all(&mut **tx).await?),
                Link::Reader(Store::Postgres(postgres)) => Rows::Postgres(postgres.fetch(self.for_postgres()?).await?),
                Link::Within(Tx::Postgres(tx)) => {
                    Rows::Postgres(postgres::in_time(self.for_postgres()?.fetch_all(&mut **tx)).await?)
                }
                Link::Snapshot(Snapshot::Sqlite(own)) => Rows::Sqlite(self.for_sqlite()?.fetch_all(own).await?),
                // With no time limit, as a statement here may sort a whole table.
                Link::Snapshot(Snapshot::Postgres(own)) => Rows::Postgres(self.for_postgres()?.fetch_all(own).await?),
            })
        })
    }

    fn for_sqlite(self) -> sqlx::Result<sqlx::query::Query<'static, sqlx::Sqlite, SqliteArguments>> {
        let (mut text, mut arguments) = (self.text.into_owned(), SqliteArguments::default());
        for (number, value) in (1..).zip(self.values) {
            let added = match value {
                Value::Int(value) => arguments.add(value),
                Value::Text(value) => arguments.add(value),
                Value::Bytes(value) => arguments.add(value.as_deref()),
                Value::Ints(values) => {
                    let among = format!("IN (SELECT value FROM json_each(${number}))");
                    text = text.replace(&format!("= ANY(${number})"), &among);
                    arguments.add(format!("{values:?}"))
                }
            };
            added.map_err(sqlx::Error::Encode)?;
        }
        Ok(sqlx::query_with(AssertSqlSafe(text), arguments))
    }

    fn for_postgres(self) -> sqlx::Result<postgres::Query> {
        let mut arguments = PgArguments::default();
        for value in self.values {
            let added = match value {
                Value::Int(value) => arguments.add(value),
                Value::Text(value) => arguments.add(value),
                Value::Bytes(value) => arguments.add(value.as_deref()),
                Value::Ints(values) => arguments.add(values),
            };
            added.map_err(sqlx::Error::Encode)?;
        }
        Ok(sqlx::query_with(AssertSqlSafe(self.text.into_owned()), arguments))
    }
}
