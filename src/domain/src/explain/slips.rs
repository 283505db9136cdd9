//! Names the usual slip that turns the right signature into the one that a merchant's code computed.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::explain::reserialise;
use crate::problem::Problem;
use crate::text;
use crate::view::SignatureVerdict;
use crate::webhook::signature::Secret;

/// One request, as it was sent.
pub struct Sent<'a> {
    pub timestamp: &'a str,
    pub body: &'a str,
    /// The digest in `X-Infi-Signature`.
    pub digest: &'a [u8],
}

/// A secret that the merchant may be using, and how to describe it if it is not the one that signed.
pub struct Suspect<'a> {
    pub secret: &'a Secret,
    pub description: String,
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key)
        .map(|mac| mac.chain_update(text).finalize().into_bytes().to_vec())
        .unwrap_or_default()
}

/// The digest, and the slip in how it was written.
fn decode(pasted: &str) -> Result<(Vec<u8>, Option<&'static str>), Problem> {
    let value = text::trimmed(pasted).trim_matches(['"', '\'', '`']);
    let value = value.rsplit([':', ' ', ',']).next().unwrap_or(value).trim_start_matches("sha256=");
    let is_upper = value.bytes().any(|byte| byte.is_ascii_uppercase());
    let in_hex = hex::decode(value)
        .ok()
        .map(|digest| (digest, is_upper.then_some("O hexadecimal está em maiúsculas: use minúsculas.")));
    let in_base64 = [STANDARD_NO_PAD, URL_SAFE_NO_PAD]
        .iter()
        .find_map(|alphabet| alphabet.decode(value.trim_end_matches('=')).ok());
    let in_base64 =
        in_base64.map(|digest| (digest, Some("O resultado está em base64, mas X-Infi-Signature usa hexadecimal.")));
    in_hex.or(in_base64).filter(|(digest, _)| digest.len() == 32).ok_or_else(|| {
        Problem::invalid(
            "invalid_signature",
            "Isso não parece um HMAC-SHA256, que tem 64 dígitos hexadecimais ou 44 caracteres em base64.",
        )
    })
}

/// What may have been signed in place of `<timestamp>.<body>`.
fn texts(sent: &Sent<'_>) -> Vec<(String, [Option<&'static str>; 2])> {
    const AGAIN: &str =
        "O JSON foi lido e serializado de novo, o que muda os bytes. Assine o corpo bruto da requisição.";
    const NEWLINE: &str = "Há uma quebra de linha a mais no fim do corpo, como a que o echo acrescenta.";
    let mut bodies = vec![(sent.body.to_owned(), None)];
    bodies.extend(["\n", "\r\n"].map(|ending| (format!("{}{ending}", sent.body), Some(NEWLINE))));
    bodies.extend(
        reserialise::usual_forms(sent.body)
            .into_iter()
            .filter(|form| form != sent.body)
            .map(|form| (form, Some(AGAIN))),
    );
    let starts = [
        (format!("{}.", sent.timestamp), None),
        (String::new(), Some("O timestamp ficou de fora. O texto assinado é o timestamp, um ponto e o corpo.")),
        (sent.timestamp.to_owned(), Some("Falta o ponto entre o timestamp e o corpo.")),
    ];
    let with_start = |(start, slip): &(String, _)| {
        bodies.iter().map(|(body, other)| (format!("{start}{body}"), [*slip, *other])).collect::<Vec<_>>()
    };
    starts.iter().flat_map(with_start).collect()
}

/// The keys that code may make of a secret.
fn keys(secret: &Secret) -> [(Vec<u8>, Option<&'static str>); 4] {
    const WHOLE: &str = "A chave é o texto inteiro do segredo, com o prefixo whsec_ e sem decodificar.";
    let bare = secret.text().trim_start_matches("whsec_");
    [
        (secret.text().into(), None),
        (
            format!("{}\n", secret.text()).into(),
            Some("Há uma quebra de linha no fim do segredo, o que é comum ao lê-lo de um arquivo."),
        ),
        (bare.into(), Some(WHOLE)),
        (STANDARD_NO_PAD.decode(bare.trim_end_matches('=')).unwrap_or_default(), Some(WHOLE)),
    ]
}

/// The first attempt is tried with every slip, and the others as they were sent.
pub fn explain(pasted: &str, attempts: &[Sent<'_>], suspects: &[Suspect<'_>]) -> Result<SignatureVerdict, Problem> {
    let (digest, writing) = decode(pasted)?;
    let verdict = |slips: Vec<&str>| SignatureVerdict {
        correct: slips.is_empty(),
        slips: slips.into_iter().map(str::to_owned).collect(),
    };
    if attempts.iter().any(|sent| sent.digest == digest) {
        return Ok(verdict(writing.into_iter().collect()));
    }
    let Some(sent) = attempts.first() else { return Ok(SignatureVerdict { correct: false, slips: Vec::new() }) };
    let texts = texts(sent);
    for suspect in suspects {
        let signed_it = suspect.secret.sign_infi(sent.timestamp, sent.body.as_bytes()) == sent.digest;
        // Two slips at once are tried only with the right secret, which bounds the work on a large payload.
        let keys = keys(suspect.secret);
        for (key, keying) in &keys[..if signed_it { keys.len() } else { 1 }] {
            if let Some((_, slips)) = texts.iter().find(|(text, _)| mac(key, text) == digest) {
                let whose = (!signed_it).then_some(suspect.description.as_str());
                return Ok(verdict([whose, *keying, slips[0], slips[1], writing].into_iter().flatten().collect()));
            }
        }
    }
    Ok(SignatureVerdict { correct: false, slips: Vec::new() })
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    #[test]
    fn each_usual_slip_is_named() {
        let body = r#"{"url":"a/b","name":"João 😀","fee":1.50,"tags":[]}"#;
        let (right, old) = (Secret::generate([1; 32]), Secret::generate([2; 32]));
        let digest = right.sign_infi("17", body.as_bytes());
        let suspects =
            [(&old, "antigo"), (&right, "atual")].map(|(secret, name)| Suspect { secret, description: name.into() });
        let named =
            |pasted: &str| explain(pasted, &[Sent { timestamp: "17", body, digest: &digest }], &suspects).unwrap();
        let by = |key: &str, text: &str| hex::encode(mac(key.as_bytes(), text));

        assert!(named(&format!(" X-Infi-Signature: sha256={}\n", hex::encode(digest))).correct);
        assert_eq!(named(&"0".repeat(64)), SignatureVerdict { correct: false, slips: Vec::new() });
        for (pasted, slip) in [
            (STANDARD.encode(digest), "base64"),
            (hex::encode_upper(digest), "maiúsculas"),
            (by(right.text(), body), "timestamp ficou de fora"),
            (by(right.text(), &format!("17.{body}\n")), "fim do corpo"),
            (by(&format!("{}\n", right.text()), &format!("17.{body}")), "fim do segredo"),
            (by(&right.text()[6..], &format!("17.{body}")), "prefixo"),
            (by(old.text(), &format!("17.{body}")), "antigo"),
            (by(right.text(), r#"17.{"url":"a/b","name":"João 😀","fee":1.5,"tags":[]}"#), "serializado"),
            (
                by(right.text(), r#"17.{"url": "a/b", "name": "Jo\u00e3o \ud83d\ude00", "fee": 1.5, "tags": []}"#),
                "serializado",
            ),
            (
                by(right.text(), r#"17.{"url":"a\/b","name":"Jo\u00e3o \ud83d\ude00","fee":1.5,"tags":[]}"#),
                "serializado",
            ),
            (by(right.text(), r#"17.{"fee":1.5,"name":"João 😀","tags":[],"url":"a/b"}"#), "serializado"),
        ] {
            let verdict = named(&pasted);
            assert!(
                !verdict.correct && verdict.slips.len() == 1 && verdict.slips[0].contains(slip),
                "{slip}: {verdict:?}"
            );
        }
    }
}
