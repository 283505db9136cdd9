//! Times every page and read on a large history, at rest and under `flood`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::load::{Load, percentile, random_id};
use crate::sender::{Merchant, Sender};
use crate::workloads::Bench;

/// What a large history's reads are compared with.
pub const SMALL: usize = 50_000;
const READS_AT_REST: usize = 400;
/// A p99 needs more samples than one `flood` has time for.
const FLOODS_WITH_A_READER: u32 = 4;
const ROUND: usize = 10_000;

fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("not a string: {value}"))
}

/// Publishes and delivers `stored` events through the API. The first merchant gets a fifth of them, and
/// starts with a few refusals and refunds: rare statuses, under everything else.
pub async fn fill(bench: &Bench, merchants: &[Merchant], stored: usize) -> Result<()> {
    let (sender, big) = (&bench.sender, &merchants[..1]);
    let refusing =
        sender.call("POST", "/v1/webhooks", &big[0].id, json!({ "url": format!("{}/refuse", bench.receiver) })).await?;
    Load::on(sender, big).flood(Duration::from_secs(60), 5).await?;
    while sender.has_pending(big).await? {}
    sender.call("DELETE", &format!("/v1/webhooks/{}", text(&refusing["webhookId"])?), &big[0].id, Value::Null).await?;

    for _ in 0..5 {
        let refund = json!({ "event": "transaction.refunded", "transactionId": random_id(), "status": "refunded" });
        sender.call("POST", "/v1/events", &big[0].id, refund).await?;
    }

    let weighted: Vec<Merchant> = merchants.iter().chain(std::iter::repeat_n(&big[0], 24)).cloned().collect();
    for _ in 0..stored / ROUND {
        bench.arrivals.take();
        let accepted =
            Load { batch: 500, ..Load::on(sender, &weighted) }.flood(Duration::from_secs(600), ROUND).await?;
        bench.wait_for_arrivals(accepted).await?;
    }
    while sender.has_pending(big).await? {}
    Ok(())
}

async fn sign_in(sender: &Sender, cookie: &str, function: &str, form: String) -> Result<String> {
    let request = sender.client.post(format!("{}/fn/{function}", sender.url)).header("Cookie", cookie).body(form);
    let response = request.send().await?.error_for_status()?;
    Ok(response.headers().get("set-cookie").context("no cookie")?.to_str()?.split(';').take(1).collect())
}

async fn staff_sign_in(bench: &Bench) -> Result<String> {
    let added = bench.installation.command(&["user", "add", "support@lab.test", "--role", "support"])?.output()?;
    let (sender, printed) = (&bench.sender, String::from_utf8(added.stdout)?);
    let password = printed.split_whitespace().last().context("no password")?;
    let cookie = sign_in(sender, "", "session/password", format!("email=support@lab.test&password={password}")).await?;
    let page = sender
        .client
        .get(format!("{}/entrar?etapa=codigo", sender.url))
        .header("Cookie", &cookie)
        .send()
        .await?
        .text()
        .await?;
    let secret = &page.split_once("data-copy=\"").context("no TOTP key")?.1[..32];
    let code = infi_engine::totp_code(secret, infi_engine::Clock::System.now()).context("a bad TOTP key")?;
    sign_in(sender, &cookie, "session/code", format!("code={code}")).await
}

type Read = (&'static str, RequestBuilder);

async fn reads(bench: &Bench, merchant: &str) -> Result<Vec<Read>> {
    let sender = &bench.sender;
    let link = sender.call("POST", "/v1/portal-links", merchant, json!({ "actor": "lab", "role": "admin" })).await?;
    let cookie = sign_in(sender, "", "session/link", text(&link["url"])?.split('?').skip(1).collect()).await?;
    let browse = |cookie: &str, path: String| {
        sender.client.get(format!("{}{path}", sender.url)).header("Cookie", cookie).header("Accept-Encoding", "br")
    };
    let page = |path: &str| browse(&cookie, path.to_owned());
    let api = |path: &str| sender.request("GET", path, merchant);

    let oldest = sender.get("/v1/deliveries?order=oldest&limit=100", merchant).await?;
    let (deep, row) = (text(&oldest["nextCursor"])?, &oldest["deliveries"][99]);
    let (delivery, transaction) = (text(&row["deliveryId"])?, text(&row["transactionId"])?);
    let paid = sender.get(&format!("/v1/transactions/{transaction}"), merchant).await?;
    let staff_cookie = staff_sign_in(bench).await?;
    let staff = |search: &str| browse(&staff_cookie, format!("/suporte?busca={search}"));
    Ok(vec![
        ("page: history", page("/webhooks/historico")),
        ("page: history, rare status", page("/webhooks/historico?status=failed")),
        ("page: history, deep", page(&format!("/webhooks/historico?cursor={deep}"))),
        ("page: history, many filters", page("/webhooks/historico?event=transaction.paid&httpStatus=2xx&order=oldest")),
        ("page: history, search", page(&format!("/webhooks/historico?transactionId={transaction}"))),
        ("page: history, no match", page("/webhooks/historico?transactionId=nothing")),
        ("page: history and drawer", page(&format!("/webhooks/historico?entrega={delivery}"))),
        ("page: payments", page("/pagamentos")),
        ("page: payments, deep", page(&format!("/pagamentos?cursor={deep}"))),
        ("page: payments, no match", page("/pagamentos?busca=nothing")),
        ("page: payments and drawer", page(&format!("/pagamentos?transacao={transaction}"))),
        ("page: webhooks", page("/webhooks/configuracao")),
        ("page: overview", page("/")),
        ("page: overview, 60 days", page("/?periodo=60d")),
        ("page: unnotified payments", page("/pagamentos?tipo=nao-notificados")),
        ("page: signature checker", page(&format!("/webhooks/historico?entrega={delivery}&aba=assinatura"))),
        ("page: resend in order", page("/webhooks/historico?reenvio=ordem")),
        ("page: audit log", page("/auditoria")),
        ("page: keys", page("/chaves")),
        ("page: team", page("/equipe")),
        ("support: console", staff("")),
        ("support: by transactionId", staff(transaction)),
        ("support: by deliveryId", staff(delivery)),
        ("support: by endToEndId", staff(text(&paid["endToEndId"])?)),
        ("support: no match", staff("nothing")),
        ("api: transactions", api("/v1/transactions")),
        ("api: transactions, rare status", api("/v1/transactions?status=refunded")),
        ("api: transactions, sweep", api(&format!("/v1/transactions?updatedSince={}", paid["updatedAt"]))),
        ("api: transaction", api(&format!("/v1/transactions/{transaction}"))),
        ("api: balance", api("/v1/balance")),
        ("api: webhooks", api("/v1/webhooks")),
        ("api: metrics", api("/metrics")),
        ("api: deliveries", api("/v1/deliveries")),
        ("api: deliveries, rare status", api("/v1/deliveries?status=failed")),
        ("api: deliveries, no match", api("/v1/deliveries?transactionId=nothing")),
        ("api: delivery", api(&format!("/v1/deliveries/{delivery}"))),
    ])
}

#[derive(Clone, Default)]
struct Samples {
    micros: Vec<u32>,
    /// As sent, so compressed for a page.
    bytes: usize,
}

async fn time((name, request): &Read, samples: &mut Samples) -> Result<()> {
    let (request, started) = (request.try_clone().context("a streamed request")?, Instant::now());
    let response = request.send().await?;
    ensure!(response.status() == 200, "{name}: {}", response.status());
    samples.bytes = response.bytes().await?.len();
    samples.micros.push(started.elapsed().as_micros() as u32);
    Ok(())
}

async fn time_in_flood(bench: &Bench, load: Load<'_>, reads: &[Read]) -> Result<(String, Vec<Samples>)> {
    let (length, mut times) = (bench.length * FLOODS_WITH_A_READER, vec![Samples::default(); reads.len()]);
    let reader = async {
        let end = Instant::now() + length;
        while Instant::now() < end {
            for (read, samples) in reads.iter().zip(&mut times) {
                time(read, samples).await?;
            }
        }
        anyhow::Ok(())
    };
    let (throughput, ()) = tokio::try_join!(bench.throughput_for(length, load), reader)?;
    Ok((throughput, times))
}

/// In turns, so that the machine's noise falls on both alike.
async fn time_at_rest(small: &[Read], large: &[Read]) -> Result<Vec<[Samples; 2]>> {
    let mut times = vec![<[Samples; 2]>::default(); large.len()];
    for _ in 0..READS_AT_REST {
        for (side, reads) in [small, large].into_iter().enumerate() {
            for (read, samples) in reads.iter().zip(&mut times) {
                time(read, &mut samples[side]).await?;
            }
        }
    }
    Ok(times)
}

/// In seconds, beside the running server.
async fn time_command(bench: &Bench, name: &str) -> Result<u64> {
    let started = Instant::now();
    let output = tokio::process::Command::from(bench.installation.command(&[name])?).output().await?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stdout));
    Ok(started.elapsed().as_secs())
}

/// `small` is a second installation, with `SMALL` deliveries, and its largest merchant.
pub async fn measure(
    bench: &Bench,
    merchants: &[Merchant],
    stored: usize,
    small: (&Bench, &Merchant),
) -> Result<String> {
    let (bytes, load) = (bench.installation.bytes().await? / stored.max(1) as u64, Load::on(&bench.sender, merchants));
    let steady = bench.latency(load).await?;
    let throughput = bench.throughput(load).await?;
    let large = reads(bench, &merchants[0].id).await?;
    let (with_reader, in_flood) = time_in_flood(bench, load, &large).await?;
    while bench.sender.has_pending(merchants).await? {}
    bench.settle(&merchants[0]).await?;
    let grown = bench.installation.number("SELECT count(*) FROM deliveries").await?;
    let at_rest = time_at_rest(&reads(small.0, &small.1.id).await?, &large).await?;

    let (verify, reindex) = (time_command(bench, "verify").await?, time_command(bench, "reindex").await?);

    let mut report = format!("{stored} stored, {bytes} bytes each\n  steady:        {steady}");
    report +=
        &format!("\n  flood:         {throughput}\n  with a reader: {with_reader}\n  at rest:       {grown} stored");
    report += &format!("\n  commands:      verify {verify} s, reindex {reindex} s");
    let (of_small, flooded) = (format!("of {SMALL}'s"), format!("in flood ({})", in_flood[0].micros.len()));
    report += &format!("\n  {:<34}{:>16}{of_small:>16}{flooded:>16}{:>8}", "p50 and p99, ms", "at rest", "KB");
    for (((name, _), [small, large]), in_flood) in large.iter().zip(at_rest).zip(in_flood) {
        let kilobytes = large.bytes as f64 / 1000.0;
        let [small, large, in_flood] =
            [small, large, in_flood].map(|mut one| [0.5, 0.99].map(|share| percentile(&mut one.micros, share)));
        let cells = [large, [large[0] / small[0], large[1] / small[1]], in_flood].concat();
        report += &format!("\n  {name:<34}");
        report.extend(cells.iter().map(|cell| format!("{cell:>8.2}")));
        report += &format!("{kilobytes:>8.1}");
    }
    Ok(report)
}
