//! The people who sign in.

use sqlx::FromRow;

use super::{Store, Tx, sql};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;

#[derive(FromRow, Clone)]
pub struct UserRow {
    pub id: i64,
    pub merchant_id: Option<MerchantKey>,
    pub email: String,
    pub role: String,
    pub password_hash: Option<String>,
    pub totp_sealed: Option<Vec<u8>>,
    pub generation: i64,
}

const USER_COLUMNS: &str = "id, merchant_id, email, role, password_hash, totp_sealed, generation";

impl Store {
    pub async fn user(&self, id: i64) -> Result<Option<UserRow>> {
        sql(format!("SELECT {USER_COLUMNS} FROM users WHERE id = $1")).bind(id).optional(self).await
    }

    pub async fn user_by_email(&self, email: &str) -> Result<Option<UserRow>> {
        sql(format!("SELECT {USER_COLUMNS} FROM users WHERE email = $1")).bind(email).optional(self).await
    }

    /// A merchant's users, or the staff.
    pub async fn users_of(&self, merchant: Option<MerchantKey>) -> Result<Vec<UserRow>> {
        match merchant {
            Some(merchant) => {
                sql(format!("SELECT {USER_COLUMNS} FROM users WHERE merchant_id = $1 ORDER BY email")).bind(merchant)
            }
            None => sql(format!("SELECT {USER_COLUMNS} FROM users WHERE merchant_id IS NULL ORDER BY email")),
        }
        .all(self)
        .await
    }

    /// False when that step, or a later one, was already used.
    pub async fn spend_totp_step(&self, id: i64, step: i64) -> Result<bool> {
        Ok(self
            .write(sql("UPDATE users SET totp_step = $2 WHERE id = $1 AND totp_step < $2").bind(id).bind(step))
            .await?
            == 1)
    }
}

impl Tx {
    /// False when the e-mail is taken.
    pub async fn add_user(&mut self, user: &UserRow) -> Result<bool> {
        let insert = sql("INSERT INTO users (id, merchant_id, email, role, password_hash, totp_step, generation)
            VALUES ($1, $2, $3, $4, $5, 0, $6) ON CONFLICT (email) DO NOTHING")
        .bind(user.id)
        .bind(user.merchant_id)
        .bind(user.email.as_str())
        .bind(user.role.as_str())
        .bind(user.password_hash.as_deref())
        .bind(user.generation);
        Ok(insert.run(self).await? == 1)
    }

    /// Stores the user's password and second factor, and ends their sign-ins and links. False if another
    /// change came first.
    pub async fn save_credentials(&mut self, user: &UserRow) -> Result<bool> {
        let update = sql("UPDATE users SET password_hash = $3, totp_sealed = $4, generation = generation + 1
            WHERE id = $1 AND generation = $2");
        let update = update.bind(user.id).bind(user.generation).bind(user.password_hash.as_deref());
        Ok(update.bind(user.totp_sealed.clone()).run(self).await? == 1)
    }

    pub async fn remove_user(&mut self, id: i64) -> Result<()> {
        sql("DELETE FROM users WHERE id = $1").bind(id).run(self).await.map(drop)
    }
}
