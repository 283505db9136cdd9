//! Data that loads with the page, and then keeps itself fresh.

use infi_domain::problem::Problem;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::icon;
use crate::failure::Failure;
use crate::state::state;

/// Shows `show` once per `key`, keeping the old view until the new data is in. On each refresh, `load` runs
/// again with what is on screen, and only the signal changes, so focus, scroll and typing are kept.
pub fn live<K, T, Loading>(
    key: impl Fn() -> K + Send + Sync + 'static,
    load: impl Fn(Option<String>, K, Option<T>) -> Loading + Copy + Send + Sync + 'static,
    show: impl Fn(K, Signal<T>) -> AnyView + Send + Sync + 'static,
) -> AnyView
where
    K: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    Loading: Future<Output = Result<T, Failure>> + Send + 'static,
{
    let state = state();
    let resource = Resource::new(key, move |key| {
        // On the server this is the whole function, which the library would copy about the stack.
        let loading = Box::pin(load(state.merchant_id(), key.clone(), None));
        async move { (key, loading.await) }
    });
    let loaded = move || match resource.get()? {
        (_, Err(Failure(problem))) => {
            if problem.status >= 500 {
                on_refresh(Box::new(move || resource.refetch()));
            }
            Some(problem_state(problem))
        }
        (key, Ok(first)) => {
            let (data, asked, answered) = (RwSignal::new(first), StoredValue::new(0u32), StoredValue::new(0));
            let view = untrack(|| show(key.clone(), data.into()));
            on_refresh(Box::new(move || {
                let turn = asked.get_value() + 1;
                asked.set_value(turn);
                let loading = load(state.merchant_id(), key.clone(), Some(data.get_untracked()));
                spawn_local(async move {
                    let result = loading.await;
                    // A slow answer must not replace a newer one, nor touch a view that is gone.
                    if answered.try_get_value().is_none_or(|newest| newest > turn) {
                        return;
                    }
                    answered.set_value(turn);
                    match result {
                        Ok(fresh) if data.with_untracked(|shown| *shown != fresh) => data.set(fresh),
                        Err(Failure(problem)) if problem.status < 500 => resource.refetch(),
                        _ => {}
                    }
                });
            }));
            Some(view)
        }
    };
    transition(Box::new(loaded))
}

fn on_refresh(run: Box<dyn Fn()>) {
    let refresh = state().refresh;
    Effect::watch(move || refresh.track(), move |(), _, _| run(), false);
}

fn transition(loaded: Box<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
    let busy = RwSignal::new(false);
    let skeleton =
        || view! { <div class="skeleton" role="status" aria-label="Carregando"><i></i><i></i><i></i><i></i></div> };
    view! {
        <div class="live" aria-busy=move || busy.get().then_some("true")>
            <Transition fallback=skeleton set_pending=busy>{move || loaded()}</Transition>
        </div>
    }
    .into_any()
}

/// A view of one part of some live data. It is drawn again only when that part changes.
pub fn part<T: Send + Sync + 'static, P: Clone + PartialEq + Send + Sync + 'static>(
    data: Signal<T>,
    pick: impl Fn(&T) -> P + Send + Sync + 'static,
    show: impl Fn(P) -> AnyView + Send + 'static,
) -> AnyView {
    let picked = Memo::new(move |_| data.with(&pick));
    let draw: Box<dyn Fn() -> AnyView + Send> = Box::new(move || {
        let picked = picked.get();
        untrack(|| show(picked))
    });
    draw.into_any()
}

pub fn problem_state(problem: Problem) -> AnyView {
    #[cfg(feature = "ssr")]
    crate::server::set_status(problem.status);
    // Loading this page again leads to the sign-in, and from there back here.
    let sign_in = || view! { <a class="button" href="" rel="external">"Entrar"</a> };
    view! {
        <div class="empty problem" role="alert">{icon("alert")} <b>{problem.message}</b> {(problem.status == 401).then(sign_in)}</div>
    }
    .into_any()
}
