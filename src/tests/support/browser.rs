use parking_lot::Mutex;
use reqwest::RequestBuilder;

use super::*;

/// A client with one cookie, which runs no script.
pub struct Browser {
    client: reqwest::Client,
    url: String,
    pub cookie: Mutex<String>,
}

impl Browser {
    pub fn new(url: &str) -> Self {
        Self { client: http(), url: url.into(), cookie: Mutex::default() }
    }

    pub async fn as_role(api: &Api, role: &str) -> Self {
        let link =
            api.post("/v1/portal-links", json!({ "actor": format!("{role}@portal"), "role": role })).await.expect(201);
        let browser = Self::new(&api.url);
        browser.use_link(&text(&link["url"])).await.expect(200);
        browser
    }

    pub async fn as_staff(app: &App, role: &str) -> Self {
        let (browser, email) = (Self::new(&app.url), format!("{role}@infi.test"));
        app.add_user(None, &email, role).await;
        browser.enrol(&email, PASSWORD, app.now()).await;
        browser
    }

    /// Staff's first sign-in. Gives their authenticator's key.
    pub async fn enrol(&self, email: &str, password: &str, now: i64) -> String {
        self.sign_in(email, password).await.expect(200);
        let secret = self.totp_secret("/entrar?etapa=codigo").await;
        self.post("session/code", &[("code", &infi_engine::totp_code(&secret, now).unwrap())]).await.expect(200);
        secret
    }

    pub async fn bytes(&self, path: &str) -> Vec<u8> {
        let request = self.client.get(format!("{}{path}", self.url)).header("Cookie", self.cookie.lock().clone());
        request.send().await.unwrap().bytes().await.unwrap().into()
    }

    /// The key that a page offers for an authenticator.
    pub async fn totp_secret(&self, path: &str) -> String {
        self.get(path).await.text.split_once("data-copy=\"").unwrap().1[..32].to_owned()
    }

    /// A section's HTML.
    pub async fn section(&self, name: &str, query: &str) -> String {
        text(&self.ask("section", json!({ "section": name, "query": query })).await.expect(200))
    }

    pub async fn use_link(&self, url: &str) -> Answer {
        self.post("session/link", &[("link", url.split_once("link=").unwrap().1)]).await
    }

    pub async fn sign_in(&self, email: &str, password: &str) -> Answer {
        self.post("session/password", &[("email", email), ("password", password)]).await
    }

    pub async fn is_signed_in(&self) -> bool {
        !self.get("/pagamentos").await.header("location").starts_with("/entrar")
    }

    pub async fn send(&self, request: RequestBuilder) -> Answer {
        let cookie = self.cookie.lock().clone();
        let answer = Answer::of(request.header("Cookie", cookie)).await;
        if let Some((cookie, _)) = answer.header("set-cookie").split_once(';') {
            *self.cookie.lock() = cookie.to_owned();
        }
        answer
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send(self.client.get(format!("{}{path}", self.url))).await
    }

    pub fn form(&self, function: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let request = self.client.post(format!("{}/fn/{function}", self.url));
        request
            .header("Content-Type", "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(fields).unwrap())
    }

    /// Calls a function that takes a form, as the hydrated page does.
    pub async fn post(&self, function: &str, fields: &[(&str, &str)]) -> Answer {
        self.send(self.form(function, fields)).await
    }

    /// Calls a function that takes JSON.
    pub async fn ask(&self, function: &str, arguments: Value) -> Answer {
        self.send(self.client.post(format!("{}/fn/{function}", self.url)).body(arguments.to_string())).await
    }
}
