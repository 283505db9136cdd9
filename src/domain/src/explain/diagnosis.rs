//! Why an attempt failed and what to do, in plain Portuguese. It says only what the evidence shows.

use crate::delivery::outcome::{Fault, Outcome};
use crate::view::Diagnosis;

/// The parts of the answer that the reader may see.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    location: Option<&'a str>,
    retry_after: Option<&'a str>,
    content_type: Option<&'a str>,
}

impl<'a> Evidence<'a> {
    /// From `name: value` lines with the names in lower case.
    pub fn in_headers(lines: &'a str) -> Self {
        let header = |name| lines.lines().find_map(|line| line.strip_prefix(name));
        Self {
            location: header("location: "),
            retry_after: header("retry-after: "),
            content_type: header("content-type: "),
        }
    }
}

pub fn diagnose(outcome: Outcome, evidence: Evidence<'_>) -> Option<Diagnosis> {
    let (cause, advice) = match outcome {
        _ if outcome.is_success() => return None,
        Outcome::Failed(fault) => of_fault(fault),
        Outcome::Answered(status) => of_status(status, evidence),
    };
    let mut cause = cause.to_owned();
    if let Outcome::Answered(status) = outcome {
        cause += &format!(" (HTTP {status})");
        if let (300..=399, Some(location)) = (status, evidence.location) {
            cause += &format!(" para {location:.300}");
        }
    }
    let mut advice = advice.to_owned();
    if let Some(wait) = evidence.retry_after {
        advice +=
            &format!(" A resposta trouxe Retry-After: {wait:.40}, o que não altera o calendário de retentativas.");
    }
    Some(Diagnosis { cause, advice })
}

fn of_fault(fault: Fault) -> (&'static str, &'static str) {
    match fault {
        Fault::Timeout => (
            "Tempo esgotado sem resposta",
            "Responda 2xx assim que receber e processe depois, em uma fila. Se a requisição nem chegou ao seu log, veja se um firewall descarta a conexão.",
        ),
        Fault::NameNotFound => {
            ("Nome não encontrado no DNS", "Confira a grafia do domínio e se ele tem um registro A ou AAAA público.")
        }
        Fault::ForbiddenAddress => (
            "O nome aponta só para endereços não permitidos",
            "Nada foi enviado. Aponte o domínio para um endereço público e use https.",
        ),
        Fault::ConnectionRefused => (
            "Conexão recusada",
            "Nada atende nessa porta. Veja se o servidor está no ar e se a porta da URL é a certa.",
        ),
        Fault::ConnectionFailed => (
            "Não foi possível conectar",
            "Veja se o servidor está no ar e se a rede e o firewall aceitam conexões de fora.",
        ),
        Fault::ConnectionClosed => (
            "Conexão encerrada antes da resposta",
            "Procure nos logs do servidor e do proxy uma queda ou um reinício nesse horário. O evento pode ter sido recebido.",
        ),
        Fault::CertificateExpired => (
            "Certificado TLS expirado ou ainda não válido",
            "Renove o certificado e recarregue o servidor para que ele passe a usar o novo.",
        ),
        Fault::CertificateWrongName => (
            "Certificado TLS emitido para outro nome",
            "Emita um certificado que inclua o domínio da URL, ou use na URL um nome que o certificado cubra.",
        ),
        Fault::CertificateUntrusted => (
            "Certificado TLS de emissor não confiável",
            "Ele é autoassinado, vem de uma autoridade desconhecida ou falta o intermediário. Sirva a cadeia completa (fullchain) de uma autoridade pública.",
        ),
        Fault::Tls => ("Falha na negociação TLS", "Veja se essa porta fala HTTPS, com TLS 1.2 ou 1.3."),
        Fault::NotHttp => ("A resposta não é HTTP válido", "Veja se a porta da URL é a de um servidor HTTP/1.1."),
        Fault::Interrupted => (
            "Envio interrompido do lado da INFI",
            "Não há nada a corrigir no seu servidor, e esta tentativa não conta entre as automáticas.",
        ),
    }
}

fn of_status(status: u16, evidence: Evidence<'_>) -> (&'static str, &'static str) {
    let is_page = evidence.content_type.is_some_and(|kind| kind.contains("html"));
    match status {
        300..=399 => (
            "Redirecionamento",
            "Redirecionamentos nunca são seguidos. Faça esta URL responder diretamente e reenvie, ou cadastre a URL final para os próximos eventos.",
        ),
        401 | 403 if is_page => (
            "Acesso negado por uma página HTML",
            "Uma página no lugar da resposta do seu código costuma vir de um firewall, de um login ou de proteção CSRF. Libere POST nesta rota e reenvie.",
        ),
        401 | 403 => (
            "Seu servidor negou o acesso",
            "A causa mais comum é a verificação da assinatura: use o segredo deste webhook sobre o corpo bruto. Confira também outras credenciais que a rota exija, e reenvie.",
        ),
        404 | 410 => {
            ("Rota não encontrada", "Confira o caminho da URL e se o último deploy manteve a rota. Depois, reenvie.")
        }
        405 => ("A rota não aceita POST", "Habilite o método POST nesta rota e reenvie."),
        408 => ("Seu servidor desistiu de esperar a requisição", "Confira os tempos limite do servidor e do proxy."),
        413 => ("Corpo grande demais para o seu servidor", "Aceite corpos de pelo menos 257 KiB nesta rota e reenvie."),
        429 => {
            ("Seu servidor limitou as requisições", "Reduzimos o ritmo de envio. Se puder, tire esta rota do limite.")
        }
        400..=499 => ("Seu servidor recusou o evento", "Veja o corpo da resposta, corrija a causa e reenvie."),
        502..=504 => (
            "Servidor indisponível",
            "Em geral, é um proxy que não alcançou a aplicação. Veja se ela está no ar e dá conta da carga.",
        ),
        500..=599 => ("Erro no seu servidor", "Procure o eventId nos logs da sua aplicação, no horário da tentativa."),
        _ => ("Status HTTP inesperado", "Responda 2xx para confirmar o recebimento."),
    }
}
