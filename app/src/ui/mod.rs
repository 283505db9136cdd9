//! Components that know nothing of any one page.

mod code;
mod drawer;
mod fields;
mod live;
mod mutation;
mod query_form;
mod status;
mod text;

pub use code::{code_block, headers_block, json_block};
pub use drawer::Drawer;
pub use fields::{TextField, checkbox, hidden, select};
pub use live::{is_being_read, live, part, problem_state};
pub use mutation::{Mutation, Post};
pub use query_form::{QueryForm, newer_pill, pager, search_box, tabs};
pub use status::{Tone, answer_label, badge, delivery_badge, next_step, transaction_badge};
pub use text::{copy_button, empty_state, fact, icon, id_with_copy, moment, notice, time_ago};
