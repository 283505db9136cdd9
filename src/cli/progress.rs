//! Shows how far a long job has got: with a bar on a terminal, and otherwise in the log.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use infi_engine::ProgressReporter;
use parking_lot::Mutex;

const LOG_EVERY: Duration = Duration::from_secs(5);

pub fn reporter() -> ProgressReporter {
    if std::io::stderr().is_terminal() { on_a_bar() } else { in_the_log() }
}

fn on_a_bar() -> ProgressReporter {
    let shown: Mutex<Option<ProgressBar>> = Mutex::default();
    ProgressReporter::new(move |step, done, total| {
        let mut shown = shown.lock();
        shown.take_if(|bar| bar.message() != step);
        shown.get_or_insert_with(|| new_bar(step, total)).set_position(done);
        shown.take_if(|_| total > 0 && done >= total);
    })
}

/// It leaves the screen when it is dropped.
fn new_bar(step: &'static str, total: u64) -> ProgressBar {
    let template = if total == 0 { "{msg} {spinner}" } else { "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total).with_style(style).with_message(step).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

fn in_the_log() -> ProgressReporter {
    let last_line = Mutex::new(("", Instant::now()));
    ProgressReporter::new(move |step, done, total| {
        let mut last_line = last_line.lock();
        let (last_step, logged_at) = *last_line;
        if step != last_step || logged_at.elapsed() >= LOG_EVERY {
            *last_line = (step, Instant::now());
            match total {
                0 => tracing::info!("{step}"),
                _ => tracing::info!("{step}: {done} of {total}"),
            }
        }
    })
}
