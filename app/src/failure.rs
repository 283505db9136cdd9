//! The error of every server function.

use infi_domain::problem::Problem;
use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Failure(pub Problem);

pub fn offline() -> Problem {
    Problem::new(503, "offline", "Não foi possível falar com o servidor. Confira a conexão e tente de novo.")
}

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        let is_bad_input = matches!(
            error,
            ServerFnErrorErr::Args(_) | ServerFnErrorErr::MissingArg(_) | ServerFnErrorErr::Deserialization(_)
        );
        Self(match is_bad_input && cfg!(feature = "ssr") {
            true => {
                Problem::invalid("invalid_form", "O formulário chegou incompleto ou malformado. Recarregue a página.")
            }
            false => offline(),
        })
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

#[cfg(feature = "ssr")]
impl From<infi_engine::Error> for Failure {
    fn from(error: infi_engine::Error) -> Self {
        Self(error.into())
    }
}
