//! Statuses, always as an icon plus a word.

use infi_domain::delivery::outcome::Fault;
use infi_domain::delivery::{FailureReason, Status};
use infi_domain::format;
use infi_domain::view::Delivery;
use leptos::prelude::*;

use crate::state::state;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Success,
    Pending,
    Failed,
    Neutral,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Pending => "pending",
            Self::Failed => "failed",
            Self::Neutral => "neutral",
        }
    }
}

pub fn badge(tone: Tone, label: impl ToString) -> AnyView {
    view! { <span class=format!("badge {}", tone.class())>{label.to_string()}</span> }.into_any()
}

pub fn delivery_badge(delivery: &Delivery) -> AnyView {
    match (delivery.status, delivery.failure_reason) {
        (Status::Success, _) => badge(Tone::Success, "Sucesso"),
        (Status::Pending, _) => badge(Tone::Pending, "Pendente"),
        (_, Some(FailureReason::Refused)) => badge(Tone::Failed, "Falha · recusada"),
        (_, Some(FailureReason::Exhausted)) => badge(Tone::Failed, "Falha · esgotada"),
        _ => badge(Tone::Failed, "Falha · URL removida"),
    }
}

pub fn transaction_badge(status: &str) -> AnyView {
    let (tone, label) = match status.to_ascii_lowercase().as_str() {
        "paid" => (Tone::Success, "Pago"),
        "pending" | "created" => (Tone::Pending, "Pendente"),
        "processing_debit" => (Tone::Pending, "Debitando"),
        "failed_unknown" => (Tone::Pending, "Resultado incerto"),
        "processing" => (Tone::Pending, "Em processamento"),
        "pending_approval" => (Tone::Pending, "Aguardando aprovação"),
        "approved" => (Tone::Pending, "Aprovado"),
        "failed" => (Tone::Failed, "Falhou"),
        "rejected" => (Tone::Failed, "Rejeitado"),
        "blocked" => (Tone::Failed, "Bloqueado"),
        "chargeback" => (Tone::Failed, "Chargeback"),
        "dispute" => (Tone::Pending, "Em disputa"),
        "infraction" => (Tone::Pending, "Infração"),
        "protest" => (Tone::Pending, "Contestado"),
        "cancelled" => (Tone::Neutral, "Cancelado"),
        "expired" => (Tone::Neutral, "Expirado"),
        "refunded" | "transfer_refunded" => (Tone::Neutral, "Estornado"),
        "partially_refunded" | "transfer_partially_refunded" => (Tone::Neutral, "Estorno parcial"),
        _ => (Tone::Neutral, status),
    };
    badge(tone, label)
}

pub fn answer_label(http_status: Option<u16>, fault: Option<Fault>) -> String {
    let word = match (http_status, fault) {
        (Some(status), _) => return format!("HTTP {status}"),
        (_, None) => "—",
        (_, Some(Fault::Timeout)) => "Tempo esgotado",
        (_, Some(Fault::NameNotFound | Fault::ForbiddenAddress)) => "Erro de DNS",
        (_, Some(Fault::ConnectionRefused)) => "Conexão recusada",
        (
            _,
            Some(Fault::CertificateExpired | Fault::CertificateUntrusted | Fault::CertificateWrongName | Fault::Tls),
        ) => "Erro de TLS",
        (_, Some(Fault::Interrupted)) => "Interrompida",
        _ => "Erro de rede",
    };
    word.to_owned()
}

/// What a pending delivery is waiting for.
pub fn next_step(delivery: &Delivery) -> Option<AnyView> {
    let (now, paused, due_at) = (state().now, delivery.paused, delivery.next_attempt_at);
    let text = move || match due_at {
        _ if paused => "webhook pausado".to_owned(),
        None => "enviando".to_owned(),
        Some(at) if at < now.get() + 1000 => "na fila".to_owned(),
        Some(at) => format!("próxima {}", format::relative(at, now.get())),
    };
    let step = || view! { <span class="muted" title=due_at.map(format::moment)>{text}</span> }.into_any();
    (delivery.status == Status::Pending).then(step)
}
