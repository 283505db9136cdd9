use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};

use super::*;

pub fn http() -> Client {
    super::peer::http_client()
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    /// The body, once the status is as expected.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    #[track_caller]
    pub fn refused(&self, status: u16, naming: &str) {
        self.expect(status);
        assert!(self.text.contains(naming), "{naming} is not in {}", self.text);
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    pub url: String,
    pub key: String,
    pub merchant: String,
}

impl Api {
    pub fn platform(url: &str, merchant: &str) -> Self {
        Self { client: http(), url: url.into(), key: PLATFORM_KEY.into(), merchant: merchant.into() }
    }

    pub async fn create(self) -> Self {
        self.post("/v1/merchants", json!({ "merchantId": self.merchant, "name": format!("Loja {}", self.merchant) }))
            .await
            .expect(201);
        self
    }

    pub fn with_key(self, key: &str) -> Self {
        Self { key: key.into(), ..self }
    }

    /// The same merchant, through a key of its own.
    pub async fn own_key(&self) -> Self {
        Self {
            key: text(&self.post("/v1/api-keys", json!({})).await.expect(201)["key"]),
            merchant: String::new(),
            ..self.clone()
        }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request =
            self.client.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{}{path}", self.url));
        request.bearer_auth(&self.key).header("X-Infi-Merchant", &self.merchant)
    }

    pub async fn call(&self, method: &str, path: &str, body: impl ToString) -> Answer {
        Answer::of(self.request(method, path).body(body.to_string())).await
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::of(self.request("GET", path)).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.call("POST", path, body).await
    }

    pub async fn webhook(&self, url: &str) -> Value {
        self.post("/v1/webhooks", json!({ "url": url })).await.expect(201)
    }

    /// Calls the webhook's own path, with `rest` after it.
    pub async fn on_webhook(&self, method: &str, webhook: &Value, rest: &str, body: Value) -> Answer {
        self.call(method, &format!("/v1/webhooks/{}{rest}", text(&webhook["webhookId"])), body).await
    }

    pub async fn change(&self, webhook: &Value, members: Value) -> Value {
        self.on_webhook("PATCH", webhook, "", members).await.expect(200)
    }

    /// Gives the eventId.
    pub async fn publish(&self, event: impl ToString) -> String {
        text(&self.post("/v1/events", event).await.expect(202)["eventId"])
    }

    pub async fn publish_under(&self, key: &str, event: impl ToString) -> Answer {
        Answer::of(self.request("POST", "/v1/events").header("Idempotency-Key", key).body(event.to_string())).await
    }

    /// Gives the eventIds.
    pub async fn publish_many(&self, count: usize) -> Vec<Value> {
        let events =
            (0..count).map(|_| json!({ "merchantId": self.merchant, "payload": paid(&infi_engine::random_token()) }));
        let mut ids = Vec::new();
        for events in events.collect::<Vec<_>>().chunks(500) {
            let receipts = self.post("/v1/events/batch", json!({ "events": events })).await.expect(202);
            ids.extend(list(&column(&receipts["events"], "eventId")));
        }
        ids
    }

    pub async fn balance(&self) -> Value {
        self.get("/v1/balance").await.expect(200)["available"].take()
    }

    pub async fn transaction(&self, id: &str) -> Value {
        self.get(&format!("/v1/transactions/{id}")).await.expect(200)
    }

    /// The transactionIds in one page of the list.
    pub async fn transaction_ids(&self, query: &str) -> Value {
        column(&self.get(&format!("/v1/transactions?{query}")).await.expect(200)["transactions"], "transactionId")
    }

    async fn find_metric(&self, name: &str) -> Option<i64> {
        let metrics = self.get("/metrics").await.text;
        metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
    }

    pub async fn metric(&self, name: &str) -> i64 {
        self.find_metric(name).await.unwrap()
    }

    pub async fn metric_falls_to_zero(&self, name: &str) {
        eventually(name, async || (self.metric(name).await == 0).then_some(())).await;
    }

    /// Waits until the node's `job` has acted on all that happened before the call.
    pub async fn job_ran(&self, job: &str) {
        let name = format!("infi_job_rounds_total{{job=\"{job}\"}}");
        let before = self.find_metric(&name).await.unwrap_or(0);
        // The first to end may have begun before the call, and the dispatcher claims after it counts its round.
        eventually(&name, async || self.find_metric(&name).await.filter(|now| *now >= before + 3)).await;
    }

    /// Waits until all that is due has been sent and answered.
    pub async fn all_due_was_sent(&self) {
        self.job_ran("dispatcher").await;
        self.metric_falls_to_zero("infi_attempts_in_flight").await;
    }

    pub async fn deliveries(&self, query: &str) -> Value {
        self.get(&format!("/v1/deliveries?{query}")).await.expect(200)["deliveries"].take()
    }

    /// The event's delivery in detail, once it has at least `attempts`.
    pub async fn attempted(&self, event_id: &str, attempts: i64) -> Value {
        eventually(&format!("attempt {attempts} of {event_id}"), async || {
            let listed = self.deliveries(&format!("eventId={event_id}")).await;
            let detail = self.get(&format!("/v1/deliveries/{}", text(&listed[0]["deliveryId"]))).await.expect(200);
            (detail["attemptCount"].as_i64() >= Some(attempts)).then_some(detail)
        })
        .await
    }

    /// Publishes, and gives the delivery after its first attempt.
    pub async fn deliver(&self, event: impl ToString) -> Value {
        self.attempted(&self.publish(event).await, 1).await
    }

    pub async fn again(&self, delivery: &Value, attempts: i64) -> Value {
        self.attempted(&text(&delivery["eventId"]), attempts).await
    }

    pub async fn resend(&self, delivery: &Value) -> Answer {
        self.post(&format!("/v1/deliveries/{}/resend", text(&delivery["deliveryId"])), "").await
    }

    pub async fn nothing_pending(&self) {
        // Under a burst a list may trail, and look empty. The balance always waits for the index.
        self.get("/v1/balance").await;
        eventually("an empty queue", async || (self.deliveries("status=pending").await == json!([])).then_some(()))
            .await;
    }
}
