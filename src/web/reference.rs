//! The API's reference page, drawn from the OpenAPI document.

use serde_json::Value;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Escapes a description, and sets its backticks as code.
fn prose(value: &Value) -> String {
    let escaped = text(value).replace('&', "&amp;").replace('<', "&lt;");
    escaped
        .split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { format!("<code>{part}</code>") } else { part.to_owned() })
        .collect()
}

fn kind(schema: &Value) -> String {
    let choices: Vec<String> = match (text(&schema["$ref"]).rsplit_once('/'), &schema["type"]) {
        (Some((_, name)), _) => vec![format!(r##"<a href="#{name}">{name}</a>"##)],
        _ if schema["enum"].is_array() => {
            items(&schema["enum"]).map(|value| format!("<code>{}</code>", text(value))).collect()
        }
        _ if schema["oneOf"].is_array() => items(&schema["oneOf"]).map(kind).collect(),
        _ if schema["items"].is_object() => vec![format!("list of {}", kind(&schema["items"]))],
        (_, Value::String(one)) => vec![one.clone()],
        (_, several) => items(several).map(|one| text(one).to_owned()).collect(),
    };
    choices.join(" or ")
}

fn row(name: &str, required: bool, kind: &str, description: &Value) -> String {
    format!(
        "<tr><th><code>{name}</code>{}</th><td>{kind}</td><td>{}</td></tr>",
        if required { " *" } else { "" },
        prose(description)
    )
}

fn body_kind(holder: &Value) -> String {
    entries(&holder["content"]).map(|(_, content)| kind(&content["schema"])).collect()
}

fn operation(method: &str, path: &str, operation: &Value) -> String {
    let mut rows: String = items(&operation["parameters"])
        .map(|one| row(text(&one["name"]), one["required"] == true, text(&one["in"]), &one["description"]))
        .collect();
    if let Some(body) = operation.get("requestBody") {
        rows += &row("body", body["required"] == true, &body_kind(body), &Value::Null);
    }
    // The refusals are the same everywhere, and are listed once.
    for (status, answer) in entries(&operation["responses"]).filter(|(_, answer)| !body_kind(answer).contains("#Error"))
    {
        rows += &row(&format!("→ {status}"), false, &body_kind(answer), &answer["description"]);
    }
    let (summary, description, method) =
        (prose(&operation["summary"]), prose(&operation["description"]), method.to_uppercase());
    format!(
        r#"<h3>{summary}</h3><p><code class="tag">{method} {path}</code></p><p>{description}</p><table>{rows}</table>"#
    )
}

fn members(schema: &Value) -> String {
    let required = |name: &str| items(&schema["required"]).any(|one| one == name);
    let own =
        entries(&schema["properties"]).map(|(name, one)| row(name, required(name), &kind(one), &one["description"]));
    let merged = items(&schema["allOf"]).map(|part| match part.get("$ref") {
        Some(_) => row("…", false, &format!("all of {}", kind(part)), &Value::Null),
        None => members(part),
    });
    own.chain(merged).collect()
}

pub fn page(document: &Value) -> String {
    let mut page = format!(
        r#"<div lang="en"><h1>API reference</h1><p>{} A * marks what is required. The same in <a href="/openapi.json">OpenAPI 3.1</a>.</p>"#,
        prose(&document["info"]["description"])
    );
    let paths = || {
        entries(&document["paths"])
            .map(|(path, item)| (path.as_str(), item))
            .chain(entries(&document["webhooks"]).map(|(_, item)| ("your URL", item)))
    };
    for tag in ["What we send", "Webhooks", "Deliveries", "Reconciliation", "Platform", "Operation"] {
        page += &format!("<h2>{tag}</h2>");
        for (path, item) in paths() {
            page.extend(
                entries(item)
                    .filter(|(_, one)| one["tags"][0] == tag)
                    .map(|(method, one)| operation(method, path, one)),
            );
        }
    }
    page += "<h2>Refusals</h2><table>";
    let refusals = entries(&document["paths"]["/v1/events"]["post"]["responses"]).skip(1);
    page.extend(refusals.map(|(status, answer)| row(status, false, &body_kind(answer), &answer["description"])));
    page += "</table><h2>Objects</h2>";
    for (name, schema) in entries(&document["components"]["schemas"]) {
        let shape = match members(schema) {
            rows if rows.is_empty() => format!("<p>{}</p>", kind(schema)),
            rows => format!("<table>{rows}</table>"),
        };
        page += &format!(r#"<h3 id="{name}">{name}</h3><p>{}</p>{shape}"#, prose(&schema["description"]));
    }
    page + "</div>"
}
