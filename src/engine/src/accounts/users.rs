//! Adding, resetting and removing users.

use std::sync::Arc;

use infi_domain::access::role::{Right, Role};
use infi_domain::id::UserId;
use infi_domain::problem::Problem;
use infi_domain::text;

use super::access::{Access, Caller, Platform};
use super::audit::{Action, AuditLog};
use super::credentials::Credentials;
use super::invitations::Invitations;
use super::passwords::hash_password;
use crate::base::error::Result;
use crate::base::ids::{Ids, MerchantKey};
use crate::store::Store;
use crate::store::users::UserRow;

pub struct User {
    pub id: UserId,
    pub email: String,
    pub role: Role,
    pub has_password: bool,
    pub has_totp: bool,
    pub is_caller: bool,
}

impl UserRow {
    pub fn caller(&self) -> Result<Caller> {
        Ok(Caller {
            actor: self.email.as_str().into(),
            role: self.role.parse()?,
            home: self.merchant_id,
            platform: None,
            user: Some(self.id),
        })
    }
}

pub struct Users {
    store: Arc<Store>,
    access: Arc<Access>,
    audit: Arc<AuditLog>,
    credentials: Arc<Credentials>,
    invitations: Arc<Invitations>,
    ids: Arc<Ids>,
}

impl Users {
    pub(crate) fn new(
        store: Arc<Store>,
        access: Arc<Access>,
        audit: Arc<AuditLog>,
        credentials: Arc<Credentials>,
        invitations: Arc<Invitations>,
        ids: Arc<Ids>,
    ) -> Self {
        Self { store, access, audit, credentials, invitations, ids }
    }

    /// The merchant whose users the caller may manage, or `None` for the staff.
    async fn team(&self, caller: &Caller, merchant: Option<&str>) -> Result<Option<MerchantKey>> {
        if caller.home.is_none() && merchant.is_none_or(str::is_empty) {
            return Ok(caller.require_staff(Right::Operate).map(|()| None)?);
        }
        let scope = self.access.scope(caller.clone(), merchant).await?;
        Ok(caller.require(Right::ManageUsers).map(|()| Some(scope.merchant.key))?)
    }

    pub async fn users(&self, caller: &Caller, merchant: Option<&str>) -> Result<Vec<User>> {
        let user = |row: UserRow| {
            let (has_password, has_totp, is_caller) =
                (row.password_hash.is_some(), row.totp_sealed.is_some(), caller.user == Some(row.id));
            Ok(User {
                id: UserId(row.id),
                role: row.role.parse()?,
                email: row.email,
                has_password,
                has_totp,
                is_caller,
            })
        };
        self.store.users_of(self.team(caller, merchant).await?).await?.into_iter().map(user).collect()
    }

    async fn create_user(
        &self,
        by: &Caller,
        merchant: Option<&str>,
        email: &str,
        role: Role,
        password: Option<&str>,
    ) -> Result<UserRow> {
        let merchant_id = self.team(by, merchant).await?;
        if role.is_staff() {
            by.require_staff(Right::Operate)?;
        }
        if role.is_staff() != merchant_id.is_none() {
            let rule = if role.is_staff() {
                "é da equipe da INFI e não pertence a uma conta"
            } else {
                "exige uma conta (merchant)"
            };
            return Err(Problem::invalid("invalid_role", format!("O papel {} {rule}.", role.name())).into());
        }
        let (id, email, role) = (self.ids.next(), text::email(email)?, role.name().to_owned());
        let mut user = UserRow { id, merchant_id, email, role, password_hash: None, totp_sealed: None, generation: 0 };
        if let Some(password) = password {
            user.password_hash = Some(hash_password(password).await?);
        }
        let mut tx = self.store.begin().await?;
        if !tx.add_user(&user).await? {
            return Err(Problem::conflict("user_exists", format!("O e-mail {} já está em uso.", user.email)).into());
        }
        tx.audit(self.audit.entry_by(by, merchant_id, Action::UserAdded, &format!("{} ({})", user.email, user.role)))
            .await?;
        tx.commit().await.map(|()| user)
    }

    pub async fn add_user(
        &self,
        by: Platform,
        merchant: Option<&str>,
        email: &str,
        role: Role,
        password: &str,
    ) -> Result<()> {
        self.create_user(&by.into(), merchant, email, role, Some(password)).await.map(drop)
    }

    /// Gives the one-time link with which they choose a password.
    pub async fn invite_user(&self, by: &Caller, merchant: Option<&str>, email: &str, role: Role) -> Result<String> {
        self.invitations.invitation(&self.create_user(by, merchant, email, role, None).await?).await
    }

    async fn teammate(&self, by: &Caller, merchant: Option<&str>, id: &str) -> Result<UserRow> {
        let team = self.team(by, merchant).await?;
        let user =
            self.store.user(id.parse().map_or(0, |UserId(key)| key)).await?.filter(|user| user.merchant_id == team);
        match user.ok_or_else(|| Problem::not_found("Usuário não encontrado."))? {
            user if by.user == Some(user.id) => {
                Err(Problem::conflict("own_user", "Peça isso a outro administrador.").into())
            }
            user => Ok(user),
        }
    }

    /// Takes away their password, second factor and sign-ins, and gives a new one-time link.
    pub async fn reset_user(&self, by: &Caller, merchant: Option<&str>, id: &str) -> Result<String> {
        let mut user = UserRow { password_hash: None, totp_sealed: None, ..self.teammate(by, merchant, id).await? };
        self.credentials.save_credentials(by, &mut user, Action::UserReset).await?;
        self.invitations.invitation(&user).await
    }

    pub async fn remove_user(&self, by: &Caller, merchant: Option<&str>, id: &str) -> Result<()> {
        let user = self.teammate(by, merchant, id).await?;
        let mut tx = self.store.begin().await?;
        tx.remove_user(user.id).await?;
        tx.audit(self.audit.entry_by(by, user.merchant_id, Action::UserRemoved, &user.email)).await?;
        tx.commit().await
    }

    pub async fn reset_password(&self, by: Platform, email: &str, password: &str, forget_totp: bool) -> Result<()> {
        let user = self.store.user_by_email(&text::email(email)?).await?;
        let mut user = user.ok_or_else(|| Problem::not_found("Nenhum usuário tem esse e-mail."))?;
        user.password_hash = Some(hash_password(password).await?);
        user.totp_sealed.take_if(|_| forget_totp);
        self.credentials.save_credentials(&by.into(), &mut user, Action::UserReset).await
    }
}
