//! The OpenAPI document: what the handlers declare, plus what they all share and the webhooks that we send.

use serde_json::{Value, json};
use utoipa::OpenApi;

use super::reply::Error;
use super::schemas::{DeliveredEvent, TestEvent};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "INFI webhooks",
        description = "Send `Authorization: Bearer <key>`. A merchant's key reaches that merchant alone. The platform's \
            key reaches any merchant through `X-Infi-Merchant`, and alone may call the operations under Platform. \
            Times are epoch milliseconds, and money is in cents."
    ),
    components(schemas(Error, DeliveredEvent, TestEvent))
)]
pub struct Base;

const REFUSALS: [(&str, &str); 9] = [
    ("400", "Bad input"),
    ("401", "No valid key"),
    ("403", "It takes the platform's key"),
    ("404", "Not found, or another merchant's"),
    ("408", "The body was too slow"),
    ("409", "It conflicts with what is stored"),
    ("413", "The body is too large"),
    ("429", "A limit was reached: see Retry-After"),
    ("503", "Unavailable for now: see Retry-After"),
];

const SENT_HEADERS: [(&str, &str); 7] = [
    ("X-Infi-Event", "The event's name"),
    ("X-Infi-Event-Id", "The eventId"),
    ("X-Infi-Timestamp", "Unix seconds at this attempt"),
    ("X-Infi-Signature", "`sha256=` and the hex HMAC-SHA256 of `<timestamp>.<raw body>`, keyed with the secret's text"),
    ("webhook-id", "The eventId, for Standard Webhooks"),
    ("webhook-timestamp", "The timestamp, for Standard Webhooks"),
    ("webhook-signature", "As in Standard Webhooks. It holds two signatures during a rotation"),
];

fn content(schema: &str) -> Value {
    json!({ "application/json": { "schema": { "$ref": format!("#/components/schemas/{schema}") } } })
}

fn header(name: &str, description: &str, required: bool) -> Value {
    json!({ "name": name, "in": "header", "description": description, "required": required, "schema": { "type": "string" } })
}

fn outgoing(summary: &str, schema: &str) -> Value {
    json!({ "post": {
        "summary": summary,
        "tags": ["What we send"],
        "security": [],
        "parameters": SENT_HEADERS.map(|(name, description)| header(name, description, true)),
        "requestBody": { "required": true, "content": content(schema) },
        "responses": {
            "2XX": { "description": "Accepted" },
            "3XX": { "description": "Refused for good, and never followed" },
            "4XX": { "description": "Refused for good, except 408 and 429, which are retried" },
            "5XX": { "description": "Retried after 1 min, 5 min, 30 min, 2 h and 6 h, as is no answer within 8 s" },
        },
    } })
}

pub fn document(declared: &utoipa::openapi::OpenApi) -> Value {
    let mut document = json!(declared);
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            let applies = |status: &str| {
                path.starts_with("/v1/") || matches!((path.as_str(), status), ("/readyz", "503") | ("/metrics", "401"))
            };
            for (status, description) in REFUSALS.into_iter().filter(|(status, _)| applies(status)) {
                operation["responses"][status] = json!({ "description": description, "content": content("Error") });
            }
            if path.starts_with("/v1/") && !["/v1/merchants", "/v1/events/batch"].contains(&path.as_str()) {
                let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
                parameters.push(header("X-Infi-Merchant", "The merchantId. Required with the platform's key", false));
                operation["parameters"] = parameters.into();
            }
        }
    }
    document["info"].as_object_mut().map(|info| info.remove("license"));
    document["security"] = json!([{ "key": [] }]);
    document["components"]["securitySchemes"] = json!({ "key": { "type": "http", "scheme": "bearer" } });
    document["webhooks"] =
        json!({ "event": outgoing("An event", "DeliveredEvent"), "webhook.test": outgoing("A test", "TestEvent") });
    document
}
