//! Components that know nothing of any one page.

mod code;
mod drawer;
#[cfg(feature = "ssr")]
mod fields;
mod gestures;
mod listing;
mod live;
mod mutation;
mod query_form;
mod status;
mod text;

#[cfg(feature = "ssr")]
pub use code::code_block;
pub use code::{headers_block, json_block};
pub use drawer::Drawer;
#[cfg(feature = "ssr")]
pub use fields::{TextField, answer, checkbox, choice, fold, hint, select};
pub use gestures::{focus_soon, listen_to_gestures};
pub use listing::{Listed, Listing, listing};
pub use live::{live, part, problem_state};
pub use mutation::{Mutation, Post, encoded_fields, post};
pub use query_form::{QueryForm, pager, search_box, tabs};
pub use status::{Tone, answer_label, badge, delivery_badge, next_step, transaction_badge};
pub use text::{copy_button, empty_state, fact, hidden, icon, id_with_copy, link, moment, notice, time_ago};
