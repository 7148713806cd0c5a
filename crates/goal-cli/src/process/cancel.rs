//! A one-way flag that wakes whoever waits on it.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

/// Asks work on other threads to stop. Clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    cancelled: bool,
    next_id: u64,
    wakers: BTreeMap<u64, Box<dyn FnOnce() + Send>>,
}

/// Keeps a callback of [`Cancel::on_cancel`] registered.
#[must_use = "dropping it removes the callback"]
pub struct Subscription {
    cancel: Cancel,
    id: u64,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn cancel(&self) {
        let wakers = {
            let mut state = self.0.lock();
            state.cancelled = true;
            std::mem::take(&mut state.wakers)
        };
        wakers.into_values().for_each(|wake| wake());
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.lock().cancelled
    }

    /// Calls `wake` on the thread that cancels, or right here if that has happened already.
    pub fn on_cancel(&self, wake: impl FnOnce() + Send + 'static) -> Subscription {
        let mut state = self.0.lock();
        let id = state.next_id;
        state.next_id += 1;
        if state.cancelled {
            drop(state);
            wake();
        } else {
            state.wakers.insert(id, Box::new(wake));
        }
        Subscription { cancel: self.clone(), id }
    }

    /// Makes this fire when `other` does.
    pub fn follow(&self, other: &Self) -> Subscription {
        let this = self.clone();
        other.on_cancel(move || this.cancel())
    }

    /// Fires when the returned guard is dropped, so that other threads end however this one does.
    pub fn on_drop(&self) -> impl Drop + use<> {
        struct Guard(Cancel);
        impl Drop for Guard {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        Guard(self.clone())
    }

    /// Sleeps for `duration` or until cancelled, and says whether it was cancelled.
    pub fn wait_timeout(&self, duration: Duration) -> bool {
        let (sender, receiver) = mpsc::channel();
        let _subscription = self.on_cancel(move || _ = sender.send(()));
        receiver.recv_timeout(duration).is_ok()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.cancel.0.lock().wakers.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_waiters_that_came_before_and_after() {
        let cancel = Cancel::new();
        assert!(!cancel.wait_timeout(Duration::ZERO));
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| cancel.wait_timeout(Duration::MAX));
            cancel.clone().cancel();
            assert!(waiter.join().unwrap());
        });
        assert!(cancel.is_cancelled() && cancel.wait_timeout(Duration::MAX));
    }

    #[test]
    fn a_dropped_subscription_is_not_called() {
        let cancel = Cancel::new();
        let (sender, receiver) = mpsc::channel();
        drop(cancel.on_cancel(move || sender.send(()).unwrap()));
        cancel.cancel();
        assert!(receiver.recv().is_err());
    }
}
