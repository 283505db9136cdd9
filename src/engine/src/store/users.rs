//! The people who sign in.

use sqlx::FromRow;

use super::{Store, sql};
use crate::error::Result;

#[derive(FromRow)]
pub struct UserRow {
    pub id: i64,
    pub merchant_id: Option<i64>,
    pub email: String,
    pub role: String,
    pub password_hash: Option<String>,
    pub generation: i64,
}

impl Store {
    /// False when the e-mail is taken.
    pub async fn add_user(&self, user: &UserRow) -> Result<bool> {
        let insert = sql("INSERT INTO users (id, merchant_id, email, role, password_hash, generation)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (email) DO NOTHING")
        .bind(user.id)
        .bind(user.merchant_id)
        .bind(user.email.as_str())
        .bind(user.role.as_str())
        .bind(user.password_hash.as_deref())
        .bind(user.generation);
        Ok(self.write(insert).await? == 1)
    }

    pub async fn user(&self, id: i64) -> Result<Option<UserRow>> {
        sql("SELECT * FROM users WHERE id = $1").bind(id).optional(self).await
    }

    pub async fn user_by_email(&self, email: &str) -> Result<Option<UserRow>> {
        sql("SELECT * FROM users WHERE email = $1").bind(email).optional(self).await
    }

    /// Also ends the user's sign-ins.
    pub async fn set_password(&self, id: i64, hash: &str) -> Result<()> {
        let update = sql("UPDATE users SET password_hash = $2, generation = generation + 1 WHERE id = $1");
        self.write(update.bind(id).bind(hash)).await.map(drop)
    }
}
