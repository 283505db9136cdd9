//! The two bar charts, as SVG. Lengths are percentages, so they fit any width and their text stays sharp.

use infi_domain::{DAY, Millis, format};
use infi_engine::{Bar, Overview};
use leptos::prelude::*;

use crate::place::{self, Place};

/// Where the plot starts and ends, from the top.
const TOP: f64 = 10.0;
const BOTTOM: f64 = 86.0;

/// A class, and the values that it spans.
type Block = (&'static str, i64, i64);

fn rate(bar: &Bar) -> String {
    match bar.total() {
        0 => "—".to_owned(),
        // Rounded down, so that only no failure at all reads as 100%.
        total => format!("{},{}%", bar.success * 100 / total, bar.success * 1000 / total % 10),
    }
}

fn time(estimate: Option<Millis>) -> String {
    estimate.map_or_else(|| "—".to_owned(), format::span)
}

pub fn delivery_rate(overview: &Overview) -> AnyView {
    let blocks = |bar: &Bar| {
        vec![
            ("success", 0, bar.success),
            ("pending", bar.success, bar.success + bar.pending),
            ("failed", bar.success + bar.pending, bar.total()),
        ]
    };
    let tell = |bar: &Bar| {
        format!(
            "{} entregues: {} com sucesso, {} na fila, {} com falha",
            rate(bar),
            bar.success,
            bar.pending,
            bar.failed
        )
    };
    let whole = &overview.whole;
    let legend = [
        ("success", "Sucesso", whole.success),
        ("pending", "Pendente", whole.pending),
        ("failed", "Falha", whole.failed),
    ];
    let legend = legend.map(|(class, label, count)| (class, format!("{label} {}", format::count(count))));
    figure("Taxa de entrega", rate(whole), legend.into(), plot(&overview.bars, blocks, tell, format::count))
}

pub fn answer_times(overview: &Overview) -> AnyView {
    let blocks = |bar: &Bar| vec![("p95", 0, bar.p95.unwrap_or(0)), ("p50", 0, bar.p50.unwrap_or(0))];
    let tell = |bar: &Bar| format!("p50 {}, p95 {}", time(bar.p50), time(bar.p95));
    let whole = &overview.whole;
    let legend = vec![("p50", format!("p50 {}", time(whole.p50))), ("p95", format!("p95 {}", time(whole.p95)))];
    figure("Tempo de resposta (aproximado)", time(whole.p50), legend, plot(&overview.bars, blocks, tell, format::span))
}

fn figure(title: &'static str, headline: String, legend: Vec<(&'static str, String)>, plot: AnyView) -> AnyView {
    let legend = legend.into_iter().map(|(class, label)| view! { <li class=class>{label}</li> }).collect_view();
    view! { <section class="card chart"><h2>{title}</h2> <b class="figure">{headline}</b> <ul class="legend">{legend}</ul> {plot}</section> }.into_any()
}

/// A round number a little above `value`.
fn round_up(value: i64) -> i64 {
    let power = 10i64.pow(value.max(1).ilog10());
    [10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100]
        .map(|tenths| tenths * power / 10)
        .into_iter()
        .find(|round| *round >= value)
        .unwrap_or(value)
}

fn plot(
    bars: &[Bar],
    blocks: impl Fn(&Bar) -> Vec<Block>,
    tell: impl Fn(&Bar) -> String,
    scale: fn(i64) -> String,
) -> AnyView {
    let top = round_up(bars.iter().flat_map(&blocks).map(|(.., to)| to).max().unwrap_or(0));
    let (height, width) = (|value: i64| (BOTTOM - TOP) * value as f64 / top as f64, 100.0 / bars.len() as f64);
    let percent = |value: f64| format!("{value:.2}%");
    let column = |(index, bar): (usize, &Bar)| {
        let (left, is_day) = (index as f64 * width, bar.end - bar.start >= DAY);
        let (day, hour) = (format::date(bar.start)[..5].to_owned(), format!("{}h", &format::clock(bar.start)[..2]));
        let (since, until) = match is_day {
            true => (format::iso_day(bar.start), format::iso_day(bar.start)),
            false => (format::iso_minute(bar.start), format::iso_minute(bar.end)),
        };
        let title = format!("{}: {}", if is_day { day.clone() } else { format!("{day}, {hour} BRT") }, tell(bar));
        let block = |(class, from, to): Block| {
            // A lone failure among thousands still shows.
            let tall = height(to - from).max(1.0);
            view! { <rect class=class x=percent(left + width * 0.15) width=percent(width * 0.7) y=percent(BOTTOM - height(from) - tall) height=percent(tall) /> }
        };
        let every = if bars.len() > 7 { bars.len() / 4 } else { 1 };
        let label = (index % every == every / 2).then(|| {
            view! { <text x=percent(left + width / 2.0) y="97%" text-anchor="middle">{if is_day { day } else { hour }}</text> }
        });
        view! {
            <a href=Place::at(place::HISTORY).with("since", since).with("until", until).href() aria-label=title.clone()>
                <title>{title.clone()}</title>
                <rect class="column" x=percent(left) width=percent(width) y=percent(TOP) height=percent(BOTTOM - TOP) />
                {blocks(bar).into_iter().filter(|(_, from, to)| to > from).map(block).collect_view()}
            </a>
            {label}
        }
    };
    let rule = |y: f64| view! { <line x1="0" x2="100%" y1=percent(y) y2=percent(y) /> };
    view! {
        <svg>
            <text x="0" y=percent(TOP - 3.0)>{scale(top)}</text>
            {[TOP, (TOP + BOTTOM) / 2.0, BOTTOM].map(rule)} {bars.iter().enumerate().map(column).collect_view()}
        </svg>
    }
    .into_any()
}
