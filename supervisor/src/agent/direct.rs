//! Without `--via`, the agent has boundary's own streams and terminal, and needs only watching.

use std::time::Duration;

use boundary_host::poll;
use rustix::event::PollFlags;

use super::deadline::{Deadline, Ended};
use super::guard::Guard;
use super::terminal::Terminal;
use crate::keeper::{Keeper, Order};
use crate::process;
use crate::signals::Signals;

/// `start` starts the agent.
pub(crate) fn watch(
    keeper: &mut Keeper,
    signals: &Signals,
    deadline: Option<Duration>,
    mut guard: Option<&mut Guard>,
    start: impl FnOnce(&mut Keeper) -> Option<u8>,
) -> Ended {
    let (_restored, mut deadline) = (Terminal::of_user(), Deadline::after(deadline));
    keeper.exit_code = start(keeper);
    // The terminal sends its signals to the agent too, once there is one.
    for caught in signals.take_forwarded() {
        keeper.order(&Order::Signal { signal: caught.signal, to_group: false });
    }
    while let (None, Some(descriptor), false) = (keeper.exit_code, keeper.descriptor(), deadline.is_unanswered()) {
        poll(&[(descriptor, PollFlags::IN), (signals.descriptor(), PollFlags::IN)], Duration::from_millis(100));

        for caught in signals.take_forwarded().iter().filter(|caught| !caught.from_kernel) {
            keeper.order(&Order::Signal { signal: caught.signal, to_group: false });
        }
        if let Some(guard) = &mut guard
            && guard.alarm().is_some()
        {
            guard.has_stopped_agent = true;
            deadline.cut_short();
        }
        if let Some(signal) = deadline.due() {
            keeper.order(&Order::Signal { signal, to_group: true });
        }
        // As a container's first process, boundary inherits orphans that are not the run's.
        process::reap(0);
        keeper.listen();
    }
    if let Some(guard) = guard {
        if keeper.found_unguarded {
            guard.has_stopped_agent = true;
            guard.lapse = Some("boundary was stopped by a signal while the agent ran on");
        }
        guard.ask_for_last_round();
    }
    deadline.ended(keeper.exit_code)
}
